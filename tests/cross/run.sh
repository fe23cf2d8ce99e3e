#!/usr/bin/env bash
# Builds the project for other platforms, and runs its C and C++ tests there.
# usage: run.sh [PLATFORM...]
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"
# shellcheck source=tools/platforms.sh
source tools/platforms.sh

SAMPLE=$CROSS/sample.safetensors
# What qemu-user 7.2 cannot run: cases of core_test, then a whole test.
QEMU_LEAVES_OUT=(
  LargeStorage.IsInHugePages                      # it drops madvise's hints
  Workers.BlockSignalsAndLeaveTheCallersMaskAlone # it has no signal to stand for SIGRTMAX
  Workers.StartAgainInAForksChild                 # it aborts if a threaded fork's child starts one
  Workers.AreDoneWithoutIfNoneCanStart            # likewise
  capi_fork_threads                               # likewise
)
MUSL_LEAVES_OUT=(
  example_reload                       # musl never unloads a module
  Workers.AreDoneWithoutIfNoneCanStart # it caps the stack size with which the test makes that so
  Isa.FollowsTheCpu                    # Zig's __builtin_cpu_supports always says no
)

# join SEPARATOR WORD...
join() (IFS=$1 && echo "${*:2}")

# run_tests [LEFT_OUT...]
run_tests() {
  (($# == 0)) || echo "left out: $*"
  GTEST_FILTER=-$(join : "$@") run_ctest "$TREE" --exclude-regex "^($(join '|' none "$@"))$"
  tests/conformance/run.sh c++ "${RUN[@]}" "$TREE/tests/conformance/conformance_runner$EXE"
}

# save_files FOLDER PROGRAMS [RUNNER...]
save_files() (
  rm -rf "$1" && mkdir -p "$1/files" && cd "$1"
  "${@:3}" "$2/release_1.0_saved_files$EXE" --write
  "${@:3}" "$2/save_all$EXE" "$SAMPLE"
  rm files/deflated.npz # each zlib compresses in its own way
)

save_files_here() {
  local flags=(-I. -Iinclude -L"$BUILD/lib" "-Wl,-rpath,$BUILD/lib" -ltensorbuf)
  build_library
  python docs/examples/demo/make_sample.py "$SAMPLE"
  cc tests/cross/save_all.c "${flags[@]}" -o "$CROSS/save_all"
  cc tests/freeze/releases/1.0/saved_files.c "${flags[@]}" -o "$CROSS/release_1.0_saved_files"
  EXE='' save_files "$CROSS/saved" "$CROSS"
}

check_saved_files() {
  save_files "$TREE/saved" "$TREE/tests/cross" "${RUN[@]}"
  diff --recursive "$CROSS/saved" "$TREE/saved"
  echo "$(find "$TREE/saved" -type f | wc -l) saved files equal this machine's, byte for byte"
}

# vector_instructions ISA: runs the main job, and counts the instructions on whole NEON registers
# that qemu meets in tb::vector. The program is static, since qemu names only its own functions.
vector_instructions() {
  python tests/install/main_job.py "${RUN[@]}" -E TENSORBUF_ISA="$1" -d in_asm \
    -D "$TREE/trace" "$TREE/tests/install/main_job" >&2 || exit
  awk '/^IN:/ { is_kernel = /2tb6vector/ } is_kernel && /v[0-9]+\.(16b|8h|4s|2d)/ { ++count }
    END { print count + 0 }' "$TREE/trace"
}

check_neon_is_chosen() {
  local by_default capped
  by_default=$(vector_instructions "")
  capped=$(vector_instructions baseline)
  echo "NEON instructions in the main job's kernels: $by_default, and $capped when capped to baseline"
  ((by_default > 0 && capped == 0)) || die "the NEON kernels must run, unless they are turned off"
}

# check_needs FILE NAME...: those are all the libraries that it needs.
check_needs() {
  local needs
  needs=$(llvm-objdump-19 --private-headers "$1" | awk '/NEEDED|DLL Name:/ { print tolower($NF) }' | sort)
  ! grep -vxF "$(join $'\n' "${@:2}")" <<<"$needs" || die "$1 needs more than the system has"
}

check_glibc_library() {
  local library=$TREE/lib/libtensorbuf.so.1
  check_needs "$library" lib{c,m}.so.6 libdl.so.2 libpthread.so.0 libgcc_s.so.1 \
    ld-linux-{x86-64.so.2,aarch64.so.1}
  ! readelf --dynamic "$library" | grep -E 'R(UN)?PATH' || die "$library names a folder"
  # Systems with glibc 2.28 have the libgcc of GCC 8.
  ! readelf --version-info "$library" | grep -E 'GCC_([89]|[1-9][0-9])' || die "$library is too new"
}

check_msvc_program() {
  need_packages clang-19 lld-19
  make_import_library capi/tensorbuf.def tensorbuf.dll "$TREE/tensorbuf.lib"
  printf 'EXPORTS\nExitProcess\n' >"$TREE/kernel32.def"
  make_import_library "$TREE/kernel32.def" kernel32.dll "$TREE/kernel32.lib"
  clang-19 -target x86_64-pc-windows-msvc -ffreestanding -Wall -Wextra -Werror -Iinclude \
    -c tests/cross/msvc_program.c -o "$TREE/msvc_program.obj"
  lld-link-19 /entry:start /subsystem:console /nodefaultlib "/out:$TREE/msvc_program.exe" \
    "$TREE"/{msvc_program.obj,tensorbuf.lib,kernel32.lib}
  wine "$TREE/msvc_program.exe" || die "msvc_program.c failed at line $?"
  echo "a program for MSVC's ABI used the DLL"
}

check_platform() (
  use_platform "$1"
  if [[ $1 == macos-arm64 ]]; then
    cmake_build "$TREE" tensorbuf "${CMAKE_OPTIONS[@]}" -DCMAKE_BUILD_TYPE=None -DCMAKE_CXX_FLAGS=-O0
    echo "it compiles and links; nothing was run"
    return
  fi
  cmake_build "$TREE" "all main_job" "${CMAKE_OPTIONS[@]}" -DTENSORBUF_BUILD_TESTS=ON
  case $1 in
    linux-x86_64)
      check_glibc_library
      run_tests
      ;;
    linux-aarch64)
      check_glibc_library
      check_neon_is_chosen
      run_tests "${QEMU_LEAVES_OUT[@]}"
      ;;
    linux-musl-x86_64)
      check_needs "$TREE/lib/libtensorbuf.so.1" libc.so
      run_tests "${MUSL_LEAVES_OUT[@]}"
      ;;
    windows-x86_64)
      check_needs "$TREE/lib/tensorbuf.dll" {advapi32,kernel32,msvcrt,ntdll}.dll \
        api-ms-win-core-synch-l1-2-0.dll
      check_msvc_program
      run_tests
      ;;
  esac
  check_saved_files
)

need_packages llvm-19
need_venv dev tests/install/requirements.txt
mkdir -p "$CROSS"
save_files_here
(($#)) || set -- "${PLATFORMS[@]}" macos-arm64
for platform; do
  say "cross: $platform"
  start=$SECONDS
  check_platform "$platform"
  say "cross: $platform took $((SECONDS - start)) s"
done
