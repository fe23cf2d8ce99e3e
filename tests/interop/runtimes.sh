# shellcheck shell=bash
# Installs the real runtimes, for tests, benchmarks and examples. Source it after tools/common.sh.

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

# Puts TensorFlow's and ONNX Runtime's libraries and headers under $C_RUNTIMES.
need_c_runtimes() {
  try_conda interop-c 'libtensorflow=2.19.1=cpu*' 'onnxruntime-cpp=1.24.2=*cpu' ||
    die "could not install TensorFlow and ONNX Runtime"
  export C_RUNTIMES=$BUILD/conda/interop-c
}

# Puts llama.cpp's tools under $LLAMA_CPP.
need_llama_cpp() {
  try_conda interop-llama 'llama.cpp=9222=cpu*' || die "could not install llama.cpp"
  export LLAMA_CPP=$BUILD/conda/interop-llama
}

# Puts TensorFlow Lite under $TFLITE. Its makers publish the headers for Android, and no library
# for Linux, so that is the build of the JavaCPP presets.
need_tflite() {
  local artifact
  export TFLITE=$BUILD/tflite
  [[ -e $TFLITE/libjnitensorflowlite.so ]] && return
  need_packages unzip
  command -v mvn >/dev/null || need_packages maven
  for artifact in org.tensorflow:tensorflow-lite:2.16.1:aar \
    org.bytedeco:tensorflow-lite:2.19.0-1.5.12:jar:linux-x86_64; do
    mvn --quiet --batch-mode -Dmaven.repo.local="$BUILD/java/repository" dependency:copy \
      -Dartifact=$artifact -DoutputDirectory="$TFLITE"
  done
  unzip -qo "$TFLITE"/*.aar 'headers/*' -d "$TFLITE"
  unzip -qoj "$TFLITE"/*.jar '*.so' -d "$TFLITE"
}
