#!/usr/bin/env bash
# Runs GCC hosts with plugins from GCC, Clang and Rust, or lints the last. usage: run.sh [lint]
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

HERE=$ROOT/tests/plugins
OUT=$BUILD/tests/plugins
export CARGO_TARGET_DIR=$OUT/rust

# host NAME MODULE
host() {
  echo "$1 with ${2##*/}"
  LD_LIBRARY_PATH=$BUILD/lib timeout 120 "$OUT/$1" "$2" || die "$1 ended with status $?"
}

try_cpp_plugin() {
  for name in sharing callbacks forking exiting self_holding; do host "$name" "$1"; done
}

# `unloading` is left out: in a host without libstdc++, the loader never unloads this plugin.
test_gcc() {
  build_tests "$BUILD" plugin_hosts -DCMAKE_BUILD_TYPE=Release
  try_cpp_plugin "$OUT/libgcc_plugin.so"
  cp "$BUILD/lib/libtensorbuf.so.1" "$OUT/second_copy.so"
  host two_copies "$OUT/second_copy.so"
}

test_crowded() {
  for ((bytes = 1; bytes <= 65536; bytes *= 2)); do
    gcc -Os -shared -fPIC -DBYTES=$bytes "$HERE/hog.c" -o "$OUT/hog_$bytes.so"
  done
  cp "$OUT/hog_1.so" "$OUT/hog_last.so"
  host crowded "$OUT"
}

test_clang() {
  need_packages clang-19 libc++-19-dev libc++abi-19-dev
  clang++-19 -std=c++17 -stdlib=libc++ -Wall -Wextra -Wshadow -Werror -shared -fPIC -Iinclude \
    "$HERE/cpp_plugin.cc" -L"$BUILD/lib" -ltensorbuf -o "$OUT/libclang_plugin.so"
  try_cpp_plugin "$OUT/libclang_plugin.so"
  host unloading "$OUT/libclang_plugin.so"
}

test_rust() {
  LIBRARY_PATH=$BUILD/lib cargo build --quiet --locked
  for name in sharing unloading; do host "$name" "$CARGO_TARGET_DIR/debug/librust_plugin.so"; done
}

case $* in
  "")
    test_gcc
    test_crowded
    test_clang
    rust_step=test_rust
    ;;
  lint) rust_step=lint_rust ;;
  *) die "usage: tests/plugins/run.sh [lint]" ;;
esac
cd "$HERE/rust"
if get_rust 1.63; then "$rust_step"; else no_toolchain Rust; fi
