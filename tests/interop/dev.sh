#!/usr/bin/env bash
# Tests against real runtimes: `test [c | python]`, `bench` and `lint`.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"
# shellcheck source=tests/interop/runtimes.sh
source tests/interop/runtimes.sh

FOLDER=$BUILD/interop
EXAMPLES=docs/examples/runtimes

configure_c() {
  build_library
  need_packages libgtest-dev libeigen3-dev libopencv-core-dev
  need_tflite
  need_c_runtimes
  cmake -S tests/interop -B "$FOLDER" -G Ninja --log-level=WARNING \
    -DRUNTIMES="$C_RUNTIMES" -DTENSORBUF_LIBRARY="$BUILD/lib/libtensorbuf.so" \
    -DTFLITE="$TFLITE" -DMODELS="$FOLDER/models" >/dev/null
}

install_wheel() {
  local wheel
  wheel=$(bindings/python/dev.sh wheel)
  pip install --quiet --no-deps --force-reinstall "$wheel"
}

test_c() {
  configure_c
  python tests/interop/make_models.py "$FOLDER/models"
  cmake --build "$FOLDER" --parallel "$(nproc)"
  ctest --test-dir "$FOLDER" --output-on-failure --no-tests=error
  need_packages clang-19
  python -m pytest -q --noconftest tests/interop/beside_headers.py
}

test_python() {
  install_wheel
  need_llama_cpp
  # A process of its own keeps TensorFlow apart from PyTorch.
  python -m pytest -q tests/interop --ignore tests/interop/c_api \
    --ignore tests/interop/test_tensorflow.py
  python -m pytest -q tests/interop/test_tensorflow.py
  # These need no wheel.
  build_library
  python -m pytest -q tests/interop/c_api --confcutdir tests/interop/c_api
}

bench() {
  install_wheel
  need_venv interop tests/interop/bench-requirements.txt
  python tests/interop/bench_convert.py "$BUILD"
  python tests/interop/bench_loading.py "$BUILD"
  python tests/interop/bench_handover.py
}

lint() {
  configure_c
  need_packages clang-tidy-19
  printf '%s\n' tests/interop/*.cc "$EXAMPLES"/*.c |
    xargs -n 1 -P "$(nproc)" clang-tidy-19 --quiet -p "$FOLDER"
  install_wheel
  need_venv interop tools/lint-requirements.txt
  mypy --config-file tests/interop/mypy.ini --cache-dir "$FOLDER/mypy" "$EXAMPLES"/*.py
}

case $* in
  test) steps=(test_c test_python) ;;
  "test c" | "test python") steps=("test_$2") ;;
  bench | lint) steps=("$1") ;;
  *) die "usage: tests/interop/dev.sh test [c | python] | bench | lint" ;;
esac
need_python_runtimes
for step in "${steps[@]}"; do "$step"; done
