#!/usr/bin/env bash
# Tries the packages of build/dist on the other platforms, and Meson's build for Windows.
# usage: other_systems.sh [CHECK...]
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"
# shellcheck source=tools/platforms.sh
source tools/platforms.sh

NAME=tensorbuf-$(project_version)
WORK=$BUILD/dist-check
DEMO=docs/examples/demo
PYTHON_RUNNER=$ROOT/tests/conformance/runner.py
# Python's tests of installing build wheels for this machine.
PYTEST=(-m pytest -q -p no:cacheprovider bindings/python/tests
  --ignore bindings/python/tests/test_install.py)

# need_python CONDA_PLATFORM WHEEL_TAG...: sets PYTHON_HOME, and installs the wheel in SITE.
need_python() {
  PYTHON_HOME=$BUILD/conda/python-3.12-$1 SITE=$WORK/site-$1
  need_conda "python-3.12-$1" --platform "$1" python=3.12
  shift
  WHEEL=$BUILD/dist/$NAME-cp312-abi3-$1.whl
  pip install --quiet --no-compile --upgrade --target "$SITE" "${@/#/--platform=}" \
    --python-version 3.12 --only-binary :all: -r tests/dist/requirements.txt \
    "$WHEEL"
}

# install_command PYTHON...: only that Python's own pip makes the `tensorbuf` command for it.
install_command() { "$@" -m pip install --quiet --no-index --ignore-installed "$WHEEL" 2>&1 | cat; }

check_python_glibc() {
  use_platform linux-x86_64
  need_python linux-64 manylinux{_2_28,_2_27,2014}_x86_64
  # A copy that names the old loader, so that the processes which the tests start have it too.
  need_packages patchelf
  local python=$PYTHON_HOME/bin/python-on-old-glibc
  cp "$PYTHON_HOME/bin/python3.12" "$python"
  patchelf --set-interpreter "${RUN[0]}" "$python"
  patchelf --add-needed librt.so.1 "$python" # or a wheel's own search path finds this machine's
  patchelf --force-rpath --set-rpath "$TARGET_LIBRARIES:$PYTHON_HOME/lib" "$python"
  [[ $("$python" -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))') == "glibc 2.28" ]]
  echo "$SITE" >"$PYTHON_HOME/lib/python3.12/site-packages/tensorbuf.pth"
  install_command "$python"
  "$python" "$DEMO/to_numpy.py" "$TREE/lib/libtensorbuf.so.1" "$WORK/sample.safetensors"
  CC=$TARGET_CC "$python" "${PYTEST[@]}"
}

check_python_aarch64() {
  use_platform linux-aarch64
  need_python linux-aarch64 manylinux{_2_28,_2_27,2014}_aarch64
  tests/conformance/run.sh python "${RUN[@]}" -E PYTHONPATH="$SITE" "$PYTHON_HOME/bin/python3.12" \
    "$PYTHON_RUNNER"
}

check_python_windows() {
  local left_out
  use_platform windows-x86_64
  need_python win-64 win_amd64
  echo "Z:$SITE" >"$PYTHON_HOME/Lib/site-packages/tensorbuf.pth"
  rm -f "$PYTHON_HOME/DLLs/_wmi.pyd" # Wine 8 aborts in it
  # NumPy needs the C runtime that conda brings.
  export WINEDLLOVERRIDES+=';ucrtbase=n,b' PYTHONUTF8=1 WINEPATH=
  tests/conformance/run.sh python wine "$PYTHON_HOME/python.exe" "$PYTHON_RUNNER" 2>&1 | cat
  install_command wine "$PYTHON_HOME/python.exe"
  wine "$PYTHON_HOME/python.exe" "$DEMO/to_numpy.py" "Z:$TREE/lib/tensorbuf.dll" \
    "$WORK/sample.safetensors" </dev/null 2>&1 | cat
  mapfile -t left_out < <(sed -n 's|^test_|--deselect=bindings/python/tests/&|p' tests/dist/not_on_windows.txt)
  wine "$PYTHON_HOME/python.exe" "${PYTEST[@]}" "${left_out[@]}" </dev/null 2>&1 | cat
}

check_java_windows() {
  use_platform windows-x86_64
  need_conda jdk-win-64 --platform win-64 openjdk=24
  WINEPATH=Z:$BUILD/conda/jdk-win-64 tests/conformance/run.sh java \
    wine "$BUILD/conda/jdk-win-64/Library/lib/jvm/bin/java.exe" -Dstd{in,out}.encoding=UTF-8 \
    --enable-native-access=ALL-UNNAMED --class-path "Z:$BUILD/dist/$NAME.jar" \
    "Z:$ROOT/bindings/java/src/test/conformance/Runner.java"
}

# Node under Wine cannot use pipes, so it runs the manual's first program and not the conformance suite.
check_node_windows() {
  use_platform windows-x86_64
  need_conda node-win-64 --platform win-64 nodejs=22
  rm -rf "$WORK/node" && mkdir -p "$WORK/node/node_modules/tensorbuf" && cd "$WORK/node"
  echo '{}' >package.json # or the name would mean the checkout
  tar --extract --file "$BUILD/dist/$NAME.tgz" --strip-components=1 -C node_modules/tensorbuf
  awk '/^```/ { if (inside) exit; inside = /js/; next } inside' "$ROOT/docs/node.md" >first.mjs
  WINEPATH='' wine "$BUILD/conda/node-win-64/node.exe" first.mjs </dev/null &>printed || cat printed
  sed -n 's|.*// => ||p' first.mjs | diff - printed
}

check_go() {
  local cpu platform
  need_toolchain_of go
  for platform in "${PLATFORMS[@]}"; do
    use_platform "$platform"
    cpu=${platform##*-}
    cpu=${cpu/x86_64/amd64}
    CGO_LDFLAGS=$([[ $platform != *musl* ]] || echo -dynamic) \
      CC=$TARGET_CC CGO_ENABLED=1 GOOS=${platform%%-*} GOARCH=${cpu/aarch64/arm64} go build \
      -C bindings/go -buildvcs=false -ldflags=-linkmode=external -o "$WORK/go$EXE" ./internal/conformance
    # Wine 8 lacks a DLL that Go's runtime loads.
    [[ $platform != windows-* ]] || "$TARGET_CC" -shared tests/dist/process_prng.c -ladvapi32 \
      -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll"
    TENSORBUF_LIB_DIR=$TREE/lib tests/conformance/run.sh go "${RUN[@]}" "$WORK/go$EXE"
  done
}

# Nothing here can link with Rust's standard library for Windows.
check_rust_windows() {
  need_conda rust-windows rust rust-std-x86_64-pc-windows-msvc
  PATH=$BUILD/conda/rust-windows/bin:$PATH TENSORBUF_LIB_DIR=$CROSS/windows-x86_64/lib \
    cargo clippy --quiet --manifest-path bindings/rust/Cargo.toml --workspace \
    --target x86_64-pc-windows-msvc --target-dir "$WORK/rust" -- -D warnings
}

check_meson_windows() {
  local folder=$WORK/meson
  use_platform windows-x86_64
  need_packages meson
  rm -rf "$folder"
  printf '%s\n' '[binaries]' "cpp = ['ccache', '$TARGET_CXX']" "ar = 'x86_64-w64-mingw32-ar'" \
    '[built-in options]' "cpp_args = ['-isystem', '$CROSS/include']" '[host_machine]' \
    "system = 'windows'" "cpu_family = 'x86_64'" "cpu = 'x86_64'" "endian = 'little'" >"$WORK/windows.ini"
  meson setup "$folder" --cross-file "$WORK/windows.ini" --buildtype=plain --werror >/dev/null
  ninja -C "$folder" -j "$(nproc)" --quiet
  "$TARGET_CC" -Iinclude tests/install/consumer/main.c -L"$folder" -ltensorbuf -o "$folder/main.exe"
  python tests/install/main_job.py wine "$folder/main.exe"
}

need_venv dev tests/install/requirements.txt
mkdir -p "$WORK"
python "$DEMO/make_sample.py" "$WORK/sample.safetensors"
(($#)) || set -- python_{glibc,aarch64,windows} {java,node,rust,meson}_windows go
for check; do
  say "dist check: $check"
  ("check_$check")
done
