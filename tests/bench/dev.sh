#!/usr/bin/env bash
# The library against memcpy, malloc and its peers: `bench [--quick] [FILTER]` and `lint`.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"
# shellcheck source=tests/interop/runtimes.sh
source tests/interop/runtimes.sh

# configure FOLDER [CMAKE_OPTION...]
configure() {
  build_library
  need_packages libbenchmark-dev
  cmake -S tests/bench -B "$@" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release \
    -DTENSORBUF_LIBRARY="$BUILD/lib/libtensorbuf.so" >/dev/null
}

configure_alone() {
  FOLDER=$BUILD/bench/quick
  need_venv dev tests/bench/requirements.txt
  configure "$FOLDER"
}

configure_with_peers() {
  FOLDER=$BUILD/bench/full
  need_python_runtimes
  need_venv interop tests/bench/requirements.txt
  need_c_runtimes
  try_conda bench-onednn 'onednn=3.13.4=omp*' || die "could not install oneDNN"
  configure "$FOLDER" -DRUNTIMES="$C_RUNTIMES" -DONEDNN="$BUILD/conda/bench-onednn" \
    -DTVM_FFI="$(python -c 'import tvm_ffi; print(tvm_ffi.__path__[0])')"
}

bench() {
  if [[ " $* " == *" --quick "* ]]; then configure_alone; else configure_with_peers; fi
  cmake --build "$FOLDER" --parallel "$(nproc)" >&2
  python tests/bench/bench.py --build "$BUILD" --programs "$FOLDER" "$@"
}

lint() {
  configure_with_peers
  need_packages clang-tidy-19
  printf '%s\n' tests/bench/*.c tests/bench/*.cc |
    xargs -n 1 -P "$(nproc)" clang-tidy-19 --quiet -p "$FOLDER"
}

case ${1:-} in
  bench | lint) "$@" ;;
  *) die "usage: tests/bench/dev.sh bench [--quick] [FILTER] | lint" ;;
esac
