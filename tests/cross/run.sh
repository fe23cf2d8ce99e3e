#!/usr/bin/env bash
# Builds the project for aarch64 and runs its tests under qemu-user. Arguments go to ctest.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

WORK=$BUILD/cross
SYSROOT=$WORK/sysroot
TREE=$WORK/tree
ARM64_PACKAGES=(
  libc6 libgcc-s1 libstdc++6 zlib1g zlib1g-dev libffi8 libffi-dev libgtest-dev catch2 libhwy-dev
  rapidjson-dev libprotozero-dev libflatbuffers-dev
)

# What qemu-user 7.2 cannot run: cases of core_test, then whole tests.
LEFT_OUT_OF_CORE=(
  LargeStorage.IsInHugePages                      # it drops madvise's hints
  Workers.BlockSignalsAndLeaveTheCallersMaskAlone # it has no signal to stand for SIGRTMAX
  Workers.StartAgainInAForksChild                 # it aborts if a threaded fork's child starts one
  Workers.AreDoneWithoutIfNoneCanStart            # likewise
)
LEFT_OUT=(
  capi_fork_threads # likewise
)

# join SEPARATOR WORD...
join() (IFS=$1 && echo "${*:2}")

# An apt with its own state, so that the machine's lists and architectures stay as they are.
arm64_apt() {
  apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State="$WORK/apt" \
    -o Dir::State::status=/dev/null -o Dir::Cache="$WORK/apt" -o APT::Sandbox::User="$(id -un)" "$@"
}

need_sysroot() {
  local package link
  [[ $(cat "$SYSROOT/packages" 2>/dev/null) == "${ARM64_PACKAGES[*]}" ]] && return
  say "unpacking for arm64: ${ARM64_PACKAGES[*]}"
  rm -rf "$WORK"
  mkdir -p "$WORK/apt/lists/partial"
  arm64_apt update
  (cd "$WORK/apt" && arm64_apt download "${ARM64_PACKAGES[@]}")
  for package in "$WORK"/apt/*.deb; do dpkg -x "$package" "$SYSROOT"; done
  rm -r "$WORK/apt"
  # An absolute link would lead out of the sysroot.
  find "$SYSROOT" -lname '/*' | while read -r link; do
    ln -sfnr "$SYSROOT$(readlink "$link")" "$link"
  done
  echo "${ARM64_PACKAGES[*]}" >"$SYSROOT/packages"
}

# vector_instructions ISA: runs the main job, and counts the instructions on whole NEON registers
# that qemu meets in tb::vector. The program is static, since qemu names only its own functions.
vector_instructions() {
  python tests/install/main_job.py "${EMULATOR[@]}" -E TENSORBUF_ISA="$1" -d in_asm \
    -D "$WORK/trace" "$TREE/tests/install/main_job" >&2 || exit
  awk '/^IN:/ { is_kernel = /2tb6vector/ } is_kernel && /v[0-9]+\.(16b|8h|4s|2d)/ { ++count }
    END { print count + 0 }' "$WORK/trace"
}

check_neon_is_chosen() {
  local by_default capped
  by_default=$(vector_instructions "")
  capped=$(vector_instructions baseline)
  echo "NEON instructions in the main job's kernels: $by_default, and $capped when capped to baseline"
  ((by_default > 0 && capped == 0)) || die "the NEON kernels must run, unless they are turned off"
}

need_packages cmake ninja-build g++-aarch64-linux-gnu qemu-user python3
need_venv dev tests/install/requirements.txt
need_sysroot
# The Cortex-A53 has only ARMv8.0, so an instruction from a later version would trap.
EMULATOR=("$(command -v qemu-aarch64)" -cpu cortex-a53 -L "$SYSROOT")
cmake_build "$TREE" "all main_job" --toolchain "$ROOT/tests/cross/aarch64.cmake" \
  -DCMAKE_SYSROOT="$SYSROOT" -DCMAKE_CROSSCOMPILING_EMULATOR="$(join ';' "${EMULATOR[@]}")" \
  -DCMAKE_BUILD_TYPE=Release -DTENSORBUF_BUILD_TESTS=ON -DTENSORBUF_WERROR=ON "${UNITY[@]}"
check_neon_is_chosen
echo "left out, as qemu-user cannot run them: ${LEFT_OUT_OF_CORE[*]} ${LEFT_OUT[*]}"
GTEST_FILTER=-$(join : "${LEFT_OUT_OF_CORE[@]}") run_ctest "$TREE" \
  --exclude-regex "^($(join '|' "${LEFT_OUT[@]}"))$" "$@"
