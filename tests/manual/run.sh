#!/usr/bin/env bash
# Runs the manual's C and C++ programs, and holds its pages against them and against the headers.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

need_packages meson
build_library
build_tests "$BUILD" docs/examples/all -DCMAKE_BUILD_TYPE=Release
run_ctest "$BUILD/docs/examples"
need_venv dev tests/manual/requirements.txt tools/requirements.txt tests/oracle/requirements.txt
python -m pytest -q tests/manual "$@"
