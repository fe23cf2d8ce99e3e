#!/usr/bin/env bash
# Builds, tests and runs the Python package. ./dev calls this.
caller_folder=$PWD
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

PACKAGE=bindings/python
WORK=$BUILD/python
FREE_THREADED=python-free-threaded

# Changes whenever a file that goes into the wheel does.
sources_digest() {
  find pyproject.toml README.md LICENSE CMakeLists.txt sources.txt cmake include core capi \
    bindings/*.h $PACKAGE/{CMakeLists.txt,native,tensorbuf} -type f -not -name '*.pyc' -print0 |
    sort -z | xargs -0 sha256sum | sha256sum
}

rebuild_if_stale() {
  local digest
  digest=$(sources_digest)
  [[ $(cat "$VENV/sources" 2>/dev/null) == "$digest" && -d $WORK/wheel ]] && return
  build_library
  [[ -e $(python -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]] ||
    need_packages python3-dev
  say "building the Python package"
  rm -rf "$WORK/wheel" "$VENV/sources"
  export PIP_DISABLE_PIP_VERSION_CHECK=1
  CMAKE_BUILD_PARALLEL_LEVEL=$(nproc) pip wheel --quiet --no-deps --no-build-isolation \
    --config-settings=build-dir="$WORK/cmake" --config-settings=cmake.define.TENSORBUF_WERROR=ON \
    --config-settings=cmake.define.TENSORBUF_LIB_DIR="$BUILD/lib" --wheel-dir "$WORK/wheel" .
  pip install --quiet --no-deps --no-index --force-reinstall "$WORK"/wheel/*.whl
  echo "$digest" >"$VENV/sources"
}

# need_package [REQUIREMENTS_FILE...]: puts a Python with a fresh wheel installed on PATH.
need_package() {
  need_venv python tools/requirements.txt $PACKAGE/requirements-build.txt "$@"
  VENV=$BUILD/venv/python
  mkdir -p "$WORK"
  (
    flock 9
    rebuild_if_stale
  ) 9>"$WORK/.lock" >&2 </dev/null
}

# Puts a free-threaded Python with the package on PATH. Only the extension is compiled again: the
# rest, the library included, is the wheel's.
need_free_threaded_package() {
  local name=$FREE_THREADED wheel retagged
  local venv=$BUILD/venv/$name folder=$WORK/free-threaded
  if [[ ! $venv/pyvenv.cfg -nt $BUILD/conda/$name/specs ]]; then
    "$BUILD/conda/$name/bin/python" -m venv --clear "$venv"
  fi
  need_venv $name $PACKAGE/requirements-free-threaded.txt
  cmake -S $PACKAGE -B "$folder" -G Ninja --log-level=WARNING -DTENSORBUF_WERROR=ON \
    -DCMAKE_CXX_FLAGS=-O1 -DPython_EXECUTABLE="$venv/bin/python" \
    -Dnanobind_DIR="$(python -m nanobind --cmake_dir)" >/dev/null
  cmake --build "$folder" --target _native --parallel "$(nproc)" -- --quiet >&2
  # pip goes by the file's name, which is for the other Python.
  wheel=$(basename "$WORK"/wheel/*.whl)
  retagged=$folder/${wheel%%-cp3*}-py3-none-any.whl
  cp "$WORK/wheel/$wheel" "$retagged"
  pip install --quiet --disable-pip-version-check --no-deps --no-index --force-reinstall "$retagged"
  cp "$folder"/_native.*.so "$venv"/lib/python3.*t/site-packages/tensorbuf
}

# stubtest knows neither nanobind's function type nor its metaclass, and the buffer protocol has no
# methods before Python 3.12. Whatever else it says is a fault.
check_stubs() {
  local known='is not a function$|metaclass differs$|_buffer__ is not present at runtime$'
  local output status=0
  output=$(cd "$WORK" && python -m mypy.stubtest --concise tensorbuf._native 2>&1) || status=$?
  ((status <= 1)) || die "stubtest ended with status $status: $output"
  if printf %s "$output" | grep -Ev "$known"; then
    die "_native.pyi differs from the extension"
  fi
}

lint() {
  mypy --strict --cache-dir "$WORK/mypy" $PACKAGE/tensorbuf $PACKAGE/bench.py
  check_stubs
  need_packages clang-tidy-19
  printf '%s\0' $PACKAGE/native/*.cc | grep -zv _windows |
    xargs -0 -n 1 -P "$(nproc)" clang-tidy-19 --quiet -p "$WORK/cmake"
}

verb=${1:-}
shift || true
case $verb in
  test)
    need_packages git
    need_package $PACKAGE/requirements-test.txt
    python -m pytest -q $PACKAGE/tests "$@"
    ;;
  test-free-threaded)
    try_conda $FREE_THREADED python-freethreading=3.14 || {
      no_toolchain "free-threaded Python"
      exit
    }
    need_package
    need_free_threaded_package
    # Another package's import must not turn the GIL on. The tests of installing build wheels.
    PYTHON_GIL=0 python -m pytest -q $PACKAGE/tests --ignore $PACKAGE/tests/test_install.py "$@"
    ;;
  lint)
    need_package $PACKAGE/requirements-test.txt tools/lint-requirements.txt
    lint
    ;;
  bench)
    need_package
    python -I $PACKAGE/bench.py
    ;;
  python)
    need_package
    cd "$caller_folder"
    exec python "$@"
    ;;
  wheel)
    need_package
    printf '%s\n' "$WORK"/wheel/*.whl
    ;;
  *) die "usage: $0 test[-free-threaded] [PYTEST_ARGS] | lint | bench | python [ARGS] | wheel" ;;
esac
