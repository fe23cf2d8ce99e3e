#!/usr/bin/env bash
# Runs or lints the seven FFI programs: dev.sh test|lint [LANGUAGE...].
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../tools/common.sh"

SMOKE=$ROOT/bindings-smoke
OUT=$BUILD/smoke
LIBRARY=$BUILD/lib/libtensorbuf.so
SAMPLE=$OUT/sample.safetensors
JNA=/usr/share/java/jna.jar
export CARGO_TARGET_DIR=$OUT/rust CGO_ENABLED=0

# One float32 tensor "w" that holds 7, 8, 9, 10, after a header of 64 bytes.
write_sample() {
  printf '\x40\0\0\0\0\0\0\0%-64s' '{"w":{"dtype":"F32","shape":[4],"data_offsets":[0,16]}}'
  printf '\0\0\xe0\x40\0\0\x00\x41\0\0\x10\x41\0\0\x20\x41'
}

# Each get_LANGUAGE puts a toolchain on PATH, or returns 1. tools/common.sh has more.

get_c() { try_packages gcc libffi-dev pkg-config; }

get_python() { command -v python3 >/dev/null || try_packages python3; }

get_java() {
  try_packages libjna-java && [[ -e $JNA ]] || return 1
  at_least 17 javac --version || try_packages default-jdk-headless
  at_least 17 javac --version || use_conda smoke-java openjdk=17
}

get_luajit() {
  command -v luajit >/dev/null || try_packages luajit
  command -v luajit >/dev/null
}

build_c() {
  local libffi
  read -ra libffi < <(pkg-config --cflags --libs libffi)
  cc -std=c11 -Wall -Wextra -Wshadow -Werror smoke.c "${libffi[@]}" -ldl -o "$OUT/smoke-c"
}

build_java() { javac --release 17 -Xlint:all -Werror -cp "$JNA" -d "$OUT/java" Smoke.java; }

# npm_install [NPM_OPTION...]: moves to a copy under build/, as Node wants modules beside a program.
npm_install() {
  mkdir -p "$OUT/node"
  cp package.json package-lock.json ./*.js "$OUT/node"
  cd "$OUT/node"
  npm ci --no-audit --no-fund --loglevel=error "$@" >/dev/null
}

test_c() {
  build_c
  "$OUT/smoke-c" "$LIBRARY" "$SAMPLE"
}

test_python() { python3 smoke.py "$LIBRARY" "$SAMPLE"; }

test_java() {
  build_java
  java -cp "$JNA:$OUT/java" Smoke "$LIBRARY" "$SAMPLE"
}

test_rust() {
  LIBRARY_PATH=$BUILD/lib cargo build --quiet --locked
  LD_LIBRARY_PATH=$BUILD/lib "$CARGO_TARGET_DIR/debug/smoke" "$SAMPLE"
}

test_go() { go run . "$LIBRARY" "$SAMPLE"; }

test_node() {
  npm_install --omit=dev
  node --expose-gc smoke.js "$LIBRARY" "$SAMPLE"
}

test_luajit() { luajit smoke.lua "$LIBRARY" "$SAMPLE" "$ROOT/include/tensorbuf/tensorbuf.cdef"; }

lint_c() {
  need_packages clang-tidy-19
  clang-tidy-19 --quiet smoke.c -- -std=c11
}

lint_python() {
  need_venv dev "$ROOT/tools/lint-requirements.txt"
  mypy --strict --cache-dir="$OUT/mypy" smoke.py
}

lint_java() { build_java; }

lint_node() {
  npm_install
  node_modules/.bin/eslint --max-warnings=0 .
}

lint_luajit() {
  need_packages lua-check
  luacheck --quiet --std=luajit --max-line-length=100 smoke.lua
}

verb=${1:-}
[[ $verb == test || $verb == lint ]] || die "usage: bindings-smoke/dev.sh test|lint [LANGUAGE...]"
shift
(($#)) || set -- c python java rust go node luajit
mkdir -p "$OUT"
if [[ $verb == test ]]; then
  build_library
  write_sample >"$SAMPLE"
fi
for language; do
  [[ -d $SMOKE/$language ]] || die "there is no program for '$language'"
  if "get_$language"; then
    (
      cd "$SMOKE/$language"
      "${verb}_$language"
    )
  else
    no_toolchain "$language"
  fi
done
