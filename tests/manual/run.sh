#!/usr/bin/env bash
# Runs the manual's C and C++ programs, and holds its pages against them and against the headers.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

build_tests "$BUILD" docs/examples/all -DCMAKE_BUILD_TYPE=Release
ctest --test-dir "$BUILD/docs/examples" --output-on-failure --no-tests=error
need_venv dev tests/manual/requirements.txt
python -m pytest -q tests/manual "$@"
