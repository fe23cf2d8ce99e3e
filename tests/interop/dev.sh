#!/usr/bin/env bash
# Tests against real runtimes: `test [c | python]`, `bench` and `lint`.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

FOLDER=$BUILD/interop
EXAMPLES=docs/examples/runtimes

# PyPI's PyTorch brings CUDA, so a virtual environment is laid over conda-forge's CPU build. Its
# Python is of python3's version, for which the wheel is built.
need_python_runtimes() {
  local version venv=$BUILD/venv/interop
  need_packages python3
  version=$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')
  try_conda interop-python "python=$version" numpy=2.4.6 'pytorch-cpu=2.10.0=cpu_generic*' ||
    die "could not install PyTorch"
  if [[ ! $venv/pyvenv.cfg -nt $BUILD/conda/interop-python/specs ]]; then
    "$BUILD/conda/interop-python/bin/python" -m venv --clear --system-site-packages "$venv"
  fi
  need_venv interop tests/interop/requirements.txt
  PIP_NO_DEPS=1 need_venv interop tests/interop/runtimes.txt
}

configure_c() {
  build_library
  need_packages libgtest-dev
  try_conda interop-c 'libtensorflow=2.19.1=cpu*' 'onnxruntime-cpp=1.24.2=*cpu' ||
    die "could not install TensorFlow and ONNX Runtime"
  cmake -S tests/interop -B "$FOLDER" -G Ninja --log-level=WARNING \
    -DRUNTIMES="$BUILD/conda/interop-c" -DTENSORBUF_LIBRARY="$BUILD/lib/libtensorbuf.so" \
    -DMODELS="$FOLDER/models" >/dev/null
}

install_wheel() {
  local wheel
  wheel=$(bindings/python/dev.sh wheel)
  pip install --quiet --no-deps --force-reinstall "$wheel"
}

test_c() {
  configure_c
  python tests/interop/make_onnx_models.py "$FOLDER/models"
  cmake --build "$FOLDER" --parallel "$(nproc)"
  ctest --test-dir "$FOLDER" --output-on-failure --no-tests=error
}

test_python() {
  install_wheel
  python -m pytest -q tests/interop
}

bench() {
  install_wheel
  need_venv interop tests/interop/bench-requirements.txt
  python tests/interop/bench_convert.py "$BUILD"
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
