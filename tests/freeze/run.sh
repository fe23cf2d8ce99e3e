#!/usr/bin/env bash
# Checks that today's library and headers keep the promises of every release, or freezes a new one.
# It also tests the generator, whose description of the API those checks use.
# usage: run.sh [PYTEST_ARGS] | release
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

tools/generate/run.sh --check
need_packages abigail-tools binutils binutils-mingw-w64-x86-64 clang-19 ocl-icd-opencl-dev
need_venv dev tests/freeze/requirements.txt tools/generate/requirements.txt
build_tests "$BUILD" "tensorbuf tensorbuf_with_dwarf tensorbuf_opencl_with_dwarf" \
  -DCMAKE_BUILD_TYPE=Release

if [[ $* == release ]]; then
  PYTHONPATH=tools python tests/freeze/release.py
else
  python -m pytest -q tests/freeze tests/generate "$@"
fi
