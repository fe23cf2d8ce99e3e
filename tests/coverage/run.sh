#!/usr/bin/env bash
# Measures how much of core/ and capi/ the native and the oracle tests run, and fails if too little.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

folder=$BUILD/coverage
library=$folder/lib/libtensorbuf.so

need_packages clang-19 libclang-rt-19-dev llvm-19
need_venv dev tools/requirements.txt tests/oracle/requirements.txt
build_variant "$folder" all -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
  -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O1 \
  -DCMAKE_PROJECT_tensorbuf_INCLUDE="$ROOT/tests/coverage/instrument.cmake"

rm -rf "$folder/profiles" "$folder/report"
# abi_imports lists the library's system calls, to which the profile runtime adds its own.
run_ctest "$folder" --exclude-regex '^abi_imports$'
TENSORBUF_LIBRARY=$library python -m pytest -q tests/oracle

llvm-profdata-19 merge --sparse "$folder"/profiles/*.profraw -o "$folder/tests.profdata"
measured=("$library" --instr-profile "$folder/tests.profdata" --sources core capi)
llvm-cov-19 show --format=html --output-dir "$folder/report" --show-branches=count \
  --show-directory-coverage --show-instantiations=false "${measured[@]}"
say "coverage; each line is in ${folder#"$ROOT"/}/report/index.html"
llvm-cov-19 export --summary-only "${measured[@]}" | python tests/coverage/summary.py
