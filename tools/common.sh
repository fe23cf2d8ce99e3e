# shellcheck shell=bash
# Set-up helpers for ./dev and the scripts that it calls. Source it; it moves to the project's root.
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$ROOT/build
UNITY=(-DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
cd "$ROOT"
mkdir -p "$BUILD"
# Packages in ~/.local would hide one that a check forgot to install.
export PYTHONNOUSERSITE=1
export CCACHE_DIR=${CCACHE_DIR:-$BUILD/ccache} CCACHE_BASEDIR=$ROOT CCACHE_NOHASHDIR=1
export CMAKE_C_COMPILER_LAUNCHER=ccache CMAKE_CXX_COMPILER_LAUNCHER=ccache

say() { printf '\n== %s\n' "$*" >&2; }

die() {
  printf 'dev: %s\n' "$*" >&2
  exit 1
}

project_version() {
  sed -nE 's/^ *TB_VERSION_[A-Z]+ = ([0-9]+),$/\1/p' "$ROOT/include/tensorbuf/version.h" | paste -sd .
}

# try_packages NAME...: installs those Debian packages that are missing, or returns 1.
try_packages() {
  local name missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: not Debian or Ubuntu, so assuming that you have the equivalents of: $*" >&2
    return 0
  fi
  for name; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
      missing+=("$name")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  say "installing ${missing[*]}"
  (
    # An update fails, and does not wait, while another verb is at it.
    flock 9
    "${as_root[@]}" apt-get update -qq >&2 &&
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y \
        -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}" >/dev/null
  ) 9>"$BUILD/apt.lock"
}

need_packages() {
  try_packages "$@" || die "could not install packages; as root, run: apt-get install $*"
}

need_library_packages() {
  need_packages g++ cmake ninja-build pkg-config libhwy-dev rapidjson-dev libprotozero-dev \
    libflatbuffers-dev zlib1g-dev ccache
}

# need_venv NAME REQUIREMENTS_FILE...: makes build/venv/NAME satisfy the files and puts it on PATH.
need_venv() {
  local venv=$BUILD/venv/$1 file stamp
  shift
  mkdir -p "$BUILD/venv"
  (
    flock 9
    if [[ ! -x $venv/bin/pip ]]; then
      python3 -c 'import ensurepip' 2>/dev/null || need_packages python3 python3-venv
      python3 -m venv "$venv"
    fi
    for file; do
      stamp=$venv/installed-$(sha256sum <"$file" | cut -c 1-16)
      [[ -e $stamp ]] && continue
      say "installing $file"
      "$venv/bin/pip" install --quiet --no-compile -r "$file" >&2
      touch "$stamp"
    done
  ) 9>"$venv.lock"
  export PATH=$venv/bin:$PATH
}

# try_conda NAME SPEC...: makes build/conda/NAME from conda-forge, or returns 1.
try_conda() {
  local prefix=$BUILD/conda/$1
  shift
  [[ $(cat "$prefix/specs" 2>/dev/null) == "$*" ]] && return 0
  if ! command -v micromamba >/dev/null; then
    echo "dev: micromamba is needed to install: $*" >&2
    return 1
  fi
  say "installing $*"
  rm -rf "$prefix"
  micromamba create --quiet -y -p "$prefix" --override-channels -c conda-forge "$@" >&2 &&
    echo "$*" >"$prefix/specs"
}

# at_least MINIMUM COMMAND...: whether the command runs and prints that version or a later one.
at_least() {
  local minimum=$1 text
  shift
  text=$("$@" 2>/dev/null) && [[ $text =~ [0-9]+(\.[0-9]+)* ]] &&
    printf '%s\n' "$minimum" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet
}

use_conda() { try_conda "$@" && PATH=$BUILD/conda/$1/bin:$PATH; }

# Each of these puts a toolchain on PATH, or returns 1.

# get_rust [LEAST_VERSION]
get_rust() {
  local least=${1:-1.63} # Debian 12's
  at_least "$least" rustc --version || [[ $least != 1.63 ]] || try_packages cargo
  at_least "$least" rustc --version || use_conda rust rust
}

get_go() { at_least 1.24 go version || use_conda go 'go-nocgo>=1.24'; }

get_node() {
  { at_least 20.9 node --version && command -v npm >/dev/null; } || use_conda node 'nodejs>=20.9'
}

get_dotnet() {
  export DOTNET_CLI_HOME=$BUILD/dotnet/home NUGET_PACKAGES=$BUILD/dotnet/packages DOTNET_NOLOGO=1 \
    DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1 \
    DOTNET_GENERATE_ASPNET_CERTIFICATE=false DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1 \
    MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false
  [[ $(dotnet --version 2>/dev/null) == 8.* ]] && return
  try_conda dotnet dotnet-sdk=8 || return 1
  export DOTNET_ROOT=$BUILD/conda/dotnet/lib/dotnet
  PATH=$DOTNET_ROOT:$PATH
}

# need_toolchain_of LANGUAGE [ARGUMENT...]: ends the script if there is none.
need_toolchain_of() {
  "get_$1" "${@:2}" && return
  no_toolchain "$1"
  exit 0
}

need_rust_linters() {
  { cargo clippy --version && cargo fmt --version; } &>/dev/null || use_conda rust rust ||
    need_packages rust-clippy rustfmt
}

# Checks the Go module in the current folder.
lint_go() {
  [[ -z $(gofmt -l .) ]] || die "gofmt would change: $(gofmt -l .)"
  go vet ./...
}

# Checks the crate in the current folder.
lint_rust() {
  need_rust_linters
  cargo fmt --check
  cargo clippy --quiet --locked -- -D warnings
}

# no_toolchain LANGUAGE: names a language that cannot be tested here. In CI that is a failure.
no_toolchain() {
  [[ ${CI:-} != true ]] || die "could not get a toolchain for $1"
  say "NOT TESTED: $1, whose toolchain could not be installed"
}

# cmake_build FOLDER TARGETS [CMAKE_OPTION...]: configures and builds a tree, one caller at a time.
cmake_build() {
  local folder=$1 targets
  read -ra targets <<<"$2"
  shift 2
  mkdir -p "$folder"
  (
    flock 9
    cmake -S "$ROOT" -B "$folder" -G Ninja --log-level=WARNING "$@" >/dev/null
    cmake --build "$folder" --target "${targets[@]}" --parallel "$(nproc)" >&2
  ) 9>"$folder/.lock"
}

# Makes build/lib/libtensorbuf.so. The native tests use the same tree, so that it is compiled once.
build_library() {
  need_library_packages
  cmake_build "$BUILD" "tensorbuf tensorbuf_static" -DCMAKE_BUILD_TYPE=Release
}

# build_tests FOLDER TARGETS [CMAKE_OPTION...]
build_tests() {
  need_library_packages
  need_packages libgtest-dev catch2 libffi-dev python3
  cmake_build "$@" -DTENSORBUF_BUILD_TESTS=ON -DTENSORBUF_WERROR=ON
}

# build_variant FOLDER TARGETS [CMAKE_OPTION...]: a tree for one check. It is nearly always built
# from cold, which is several times faster with each folder as one unit.
build_variant() { build_tests "$@" "${UNITY[@]}"; }

# run_ctest FOLDER [CTEST_OPTION...]
run_ctest() {
  ctest --test-dir "$1" --output-on-failure --no-tests=error --timeout 600 --parallel "$(nproc)" "${@:2}"
  report_skips "$1/Testing/Temporary/LastTest.log"
}

# report_skips LOG: ctest hides GoogleTest's skips. In CI, only missing hardware excuses one.
report_skips() {
  local skipped excused
  skipped=$(grep -ac ': Skipped$' "$1") || return 0
  excused=$(grep -ac '^NO HARDWARE' "$1") || true
  say "$skipped tests were skipped:"
  grep -a -A 1 --no-group-separator ': Skipped$' "$1" | grep -av ': Skipped$' | sort | uniq -c >&2
  [[ ${CI:-} != true || $skipped == "$excused" ]] || die "CI must run every test that it can"
}
