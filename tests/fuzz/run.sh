#!/usr/bin/env bash
# usage: run.sh [SECONDS [TARGET...]]
#
# With no arguments, each target makes a fixed number of runs from its seeds. With SECONDS, each
# runs for that much CPU time, and goes on from what earlier timed runs found.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

folder=$BUILD/fuzz
all_targets=(safetensors shard_index npy npz gguf tflite pytorch onnx tensor_proto sparsity api)
# About five seconds each.
declare -A short_runs=([safetensors]=20000 [shard_index]=10000 [npy]=15000 [npz]=8000 [gguf]=15000
  [tflite]=20000 [pytorch]=10000 [onnx]=15000 [tensor_proto]=40000 [sparsity]=20000 [api]=2000)

seconds=${1:-}
[[ $seconds =~ ^([1-9][0-9]*)?$ ]] || die "SECONDS is '$seconds', not a whole number above 0"
targets=("${@:2}")
((${#targets[@]})) || targets=("${all_targets[@]}")
for target in "${targets[@]}"; do
  [[ " ${all_targets[*]} " == *" $target "* ]] ||
    die "fuzz has no target called '$target'; it has: ${all_targets[*]}"
done

# fuzz TARGET OPTION...: runs libFuzzer once, and sets `log` and the `milliseconds` of CPU time.
fuzz() {
  local target=$1 program=("$folder/tests/fuzz/parsers_fuzzer" "--target=$1") input user system
  local TIMEFORMAT='%3U %3S'
  shift
  if [[ $target == api ]]; then
    # A caller may ask for an impossible size, and gets an error. A file must not be able to.
    program=(env ASAN_OPTIONS=allocator_may_return_null=1 "$folder/tests/fuzz/api_fuzzer")
    set -- "$@" -max_len=1024 -len_control=0 # long sequences of calls from the start
  fi
  [[ ! -e $work/$target.dict ]] || set -- "$@" "-dict=$work/$target.dict"
  log=$work/$target.log
  mkdir -p "$work/$target"
  # No input is over 4 KiB, so none has a reason to take long or to ask for much memory.
  if ! { time "${program[@]}" -max_len=4096 -len_control=20 -timeout=20 -malloc_limit_mb=64 -print_final_stats=1 \
    -artifact_prefix="$work/$target-" "$@" "$work/$target" >"$log" 2>&1; } 2>"$work/$target.time"; then
    grep -v '^#[0-9]' "$log" | tail -n 80 >&2
    input=$(awk '/Test unit written/ { print $NF }' "$log")
    die "$target failed; to see it again, run: ${program[*]} $input"
  fi
  read -r user system <"$work/$target.time"
  milliseconds=$((10#${user//[.,]/} + 10#${system//[.,]/}))
}

row() { printf '%-14s %12s %12s %8s\n' "$@"; }

# report TARGET: fuzzes it, and prints its row. libFuzzer's own limit counts wall time, of which a
# busy machine gives only a part, so a timed run is started again until it has had its CPU time.
report() {
  local runs=0 spent=0 log milliseconds limit=("-runs=${short_runs[$1]}" -seed=1 -reload=0)
  while ((runs == 0 || spent < 1000 * ${seconds:-0})); do
    [[ -z $seconds ]] || limit=("-max_total_time=$((seconds - spent / 1000))")
    fuzz "$1" "${limit[@]}"
    spent=$((spent + milliseconds))
    runs=$((runs + $(awk '/number_of_executed_units/ { print $2 }' "$log")))
  done
  row "$1" $((spent / 1000)) "$runs" "$(awk '$2 == "DONE" { print $4 }' "$log")"
}

need_packages clang-19 libclang-rt-19-dev llvm-19
need_venv fuzz tests/fuzz/requirements.txt
build_variant "$folder" "parsers_fuzzer api_fuzzer" -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
  -DCMAKE_CXX_FLAGS='-O1 -g1 -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link' \
  -DTENSORBUF_SANITIZE=address,undefined

work=$folder/timed
if [[ -z $seconds ]]; then
  work=$folder/short
  rm -rf "$work"
fi
PYTHONPATH=tests/oracle python -B tests/fuzz/seeds.py "$work"

# A target that crashes leaves its temporary files behind.
export TMPDIR=$work
export LSAN_OPTIONS=detect_leaks=1 UBSAN_OPTIONS=print_stacktrace=1
row target 'CPU seconds' runs edges
for target in "${targets[@]}"; do report "$target"; done
