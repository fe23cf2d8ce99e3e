#!/usr/bin/env bash
# Checks that today's library and headers keep the promises of every release, or freezes a new one.
# usage: run.sh [PYTEST_ARGS] | release
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

need_packages abigail-tools binutils clang-19 ocl-icd-opencl-dev
need_venv dev tests/freeze/requirements.txt
build_tests "$BUILD" "tensorbuf tensorbuf_with_dwarf tensorbuf_opencl_with_dwarf layout_asserts" \
  -DCMAKE_BUILD_TYPE=Release

if [[ $* == release ]]; then
  python tests/freeze/release.py
else
  python -m pytest -q tests/freeze "$@"
fi
