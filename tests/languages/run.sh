#!/usr/bin/env bash
# What the languages do together: C++ and Python against the shared cases, and four owners of one
# tensor in one process. usage: run.sh [lint]
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

HERE=$ROOT/tests/languages
OUT=$BUILD/languages
need_toolchain_of rust 1.77
need_toolchain_of go
build_library
export CARGO_TARGET_DIR=$BUILD/rust CC=gcc CGO_ENABLED=1

if [[ ${1:-} == lint ]]; then
  need_rust_linters
  need_packages clang-tidy-19
  cd "$HERE/rust"
  cargo fmt --check
  TENSORBUF_LIB_DIR=$BUILD/lib cargo clippy --quiet -- -D warnings
  exec clang-tidy-19 --quiet "$HERE/plugin.c" -- -std=c11 -I"$ROOT/include"
fi

build_tests "$BUILD" conformance_runner -DCMAKE_BUILD_TYPE=Release
tests/conformance/run.sh c++ "$BUILD/tests/conformance/conformance_runner"
./dev python -c pass # so that no build's output comes between the answers
tests/conformance/run.sh python "$ROOT/dev" python "$ROOT/tests/conformance/runner.py"

mkdir -p "$OUT"
cc -std=c11 -Wall -Wextra -Werror -shared -fPIC -Iinclude "$HERE/plugin.c" -L"$BUILD/lib" -ltensorbuf \
  -o "$OUT/plugin.so"
TENSORBUF_LIB_DIR=$BUILD/lib cargo build --quiet --manifest-path "$HERE/rust/Cargo.toml"
go build -C "$HERE/go" -buildvcs=false -buildmode=c-shared -o "$OUT/go.so" .
./dev python "$HERE/host.py" "$OUT/plugin.so" "$CARGO_TARGET_DIR/debug/libowner.so" "$OUT/go.so"
