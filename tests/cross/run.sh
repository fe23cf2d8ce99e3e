#!/usr/bin/env bash
# Runs the kernels' tests for aarch64, and so NEON, under qemu-user. Arguments go to GoogleTest.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

folder=$BUILD/cross

need_library_packages
need_packages g++-aarch64-linux-gnu qemu-user googletest
cmake -S tests/cross -B "$folder" -G Ninja --log-level=WARNING -DCMAKE_SYSTEM_NAME=Linux \
  -DCMAKE_SYSTEM_PROCESSOR=aarch64 -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ >/dev/null
cmake --build "$folder" --parallel "$(nproc)" >&2
qemu-aarch64 -L /usr/aarch64-linux-gnu "$folder/kernels_test" --gtest_brief=1 "$@"
