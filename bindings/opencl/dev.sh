#!/usr/bin/env bash
# Builds, tests and lints the OpenCL plugin. ./dev calls this.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

PLUGIN=bindings/opencl
EXAMPLE=docs/examples/opencl
WORK=$BUILD/opencl
PREFIX=$WORK/prefix

# build_project SOURCE_FOLDER NAME: builds it as a user would, against what is installed in PREFIX.
build_project() {
  cmake -S "$1" -B "$WORK/$2" -G Ninja --log-level=WARNING --no-warn-unused-cli \
    -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS='-Wall -Wextra -Werror' \
    -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_PREFIX_PATH="$PREFIX" >/dev/null
  cmake --build "$WORK/$2" >&2
}

build() {
  need_packages ocl-icd-opencl-dev
  build_library
  cmake --install "$BUILD" --prefix "$PREFIX" >/dev/null
  build_project $PLUGIN plugin
  cmake --install "$WORK/plugin" --prefix "$PREFIX" >/dev/null
  build_project $PLUGIN/tests spy
  build_project $EXAMPLE example
}

verb=${1:-}
shift || true
case $verb in
  test)
    build
    need_packages pocl-opencl-icd
    need_venv python tools/requirements.txt tests/oracle/requirements.txt
    # PoCL alone, whatever else is installed; and each kernel is compiled once, for any size.
    export OCL_ICD_VENDORS=pocl.icd POCL_CACHE_DIR=$WORK/kernels POCL_WORK_GROUP_SPECIALIZATION=0
    "$WORK/example/example"
    PYTHONPATH=tests/oracle bindings/python/dev.sh python -m pytest -q $PLUGIN/tests "$@"
    ;;
  lint)
    build
    need_packages clang-tidy-19
    clang-tidy-19 --quiet -p "$WORK/plugin" $PLUGIN/src/*.c
    clang-tidy-19 --quiet -p "$WORK/spy" $PLUGIN/tests/*.c
    clang-tidy-19 --quiet -p "$WORK/example" $EXAMPLE/*.c
    ;;
  *) die "usage: $0 test [PYTEST_ARGS] | lint" ;;
esac
