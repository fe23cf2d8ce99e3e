#!/usr/bin/env bash
# ./dev demo [FILE | MODEL]: one file's tensors go through a C host, a plugin and NumPy.
CALLER=$PWD
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../../tools/common.sh"

DEMO=$ROOT/docs/examples/demo
OUT=$BUILD/demo
LIBRARY=$BUILD/lib/libtensorbuf.so

is_model_name() {
  [[ $1 =~ ^[[:alnum:]_][[:alnum:]_.-]*(/[[:alnum:]_.-]+)?$ && $1 != *.safetensors ]]
}

# Sets `file`. This comes first, so that a mistyped name fails before the long build.
choose_file() {
  if (($# == 0)); then
    need_venv dev "$DEMO/requirements.txt"
    file=$OUT/sample.safetensors
    python "$DEMO/make_sample.py" "$file"
  elif (cd "$CALLER" && [[ -e $1 ]]); then
    file=$1
  elif is_model_name "$1"; then
    need_venv dev "$DEMO/requirements-download.txt"
    say "fetching $1 from Hugging Face"
    file=$(python "$DEMO/download.py" "$1")
  else
    die "no such file: $1"
  fi
}

[[ $# -le 1 && ${1:-} != -* ]] || die "usage: ./dev demo [FILE | Hugging Face model]"
mkdir -p "$OUT"
choose_file "$@"
need_venv dev "$DEMO/requirements.txt"
build_library
cc -O2 -Iinclude "$DEMO/host.c" -ldl -o "$OUT/host"
cc -O2 -Iinclude -shared -fPIC "$DEMO/plugin.c" -L"$BUILD/lib" -ltensorbuf -o "$OUT/plugin.so"

cd "$CALLER"
printf '\nFile: %s\n' "$file"
printf '\n== A C host that only dlopens the library, and a plugin that converts to bfloat16\n'
"$OUT/host" "$LIBRARY" "$OUT/plugin.so" "$file"
printf '\n== The same file in NumPy, through plain Python ctypes\n'
python "$DEMO/to_numpy.py" "$LIBRARY" "$file"
