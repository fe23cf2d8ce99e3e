# shellcheck shell=bash
# shellcheck disable=SC2034 # its callers read what it sets
# Building for each platform on Debian, and running what was built. Source it after common.sh.

CROSS=$BUILD/cross
# Those that are tested, and get prebuilt files.
PLATFORMS=(linux-x86_64 linux-aarch64 linux-musl-x86_64 windows-x86_64)

# The header-only libraries, apart from this machine's C library.
need_portable_headers() {
  local name
  need_library_packages
  need_packages catch2 googletest
  mkdir -p "$CROSS/include"
  for name in catch2 flatbuffers hwy protozero rapidjson; do
    ln -sfn "/usr/include/$name" "$CROSS/include/$name"
  done
}

need_conda() { try_conda "$@" || die "could not install from conda-forge: ${*:2}"; }

# use_zlib_of CONDA_PLATFORM: its archive is position-independent, and suits any C library.
use_zlib_of() {
  need_conda "zlib-$1" --platform "$1" zlib
  ZLIB=("$BUILD/conda/zlib-$1/include" "$BUILD/conda/zlib-$1/lib/libz.a")
}

# use_old_glibc CPU CONDA_PLATFORM
use_old_glibc() {
  local prefix=$BUILD/conda/gcc-$1 triple=$1-conda-linux-gnu
  need_conda "gcc-$1" "gxx_impl_$2=14" "sysroot_$2=2.28"
  use_zlib_of "$2"
  SYSTEM=Linux CPU=$1 TARGET_CC=$prefix/bin/$triple-gcc TARGET_CXX=$prefix/bin/$triple-g++
  SYSROOT=$prefix/$triple/sysroot
  TARGET_LIBRARIES=$SYSROOT/lib64:$SYSROOT/usr/lib64:$(dirname "$("$TARGET_CXX" -print-file-name=libstdc++.so)")
  # This compiler writes its own folder into all that it links, unless its specs say otherwise.
  sed -i 's/%{!static:-rpath [^}]*}//' "$("$TARGET_CC" -print-file-name=specs)"
}

# use_zig TARGET
use_zig() {
  local tool
  need_venv zig tools/zig-requirements.txt
  export ZIG_GLOBAL_CACHE_DIR=$CROSS/zig ZIG_LOCAL_CACHE_DIR=$CROSS/zig
  local zig=("$BUILD"/venv/zig/lib/python*/site-packages/ziglang/zig)
  mkdir -p "$CROSS/$1"
  for tool in cc c++; do
    # Unless told, it adds debug information and UBSan's checks.
    printf '#!/bin/sh\nexec "%s" %s -target %s -g0 -fno-sanitize=undefined "$@"\n' \
      "${zig[0]}" "$tool" "$1" >"$CROSS/$1/new"
    chmod +x "$CROSS/$1/new"
    cmp --quiet "$CROSS/$1/new" "$CROSS/$1/$tool" || mv "$CROSS/$1/new" "$CROSS/$1/$tool"
  done
  TARGET_CC=$CROSS/$1/cc TARGET_CXX=$CROSS/$1/c++
}

use_wine() {
  # Without the preloader, a start fails now and then, as the heap lands on an address that Wine needs.
  need_packages wine wine64 wine64-preloader
  export WINEPREFIX=$CROSS/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml=;winedbg.exe=d'
  export LC_ALL=C.UTF-8 # for the names of files
  trap 'wineserver -k || true' EXIT
  if [[ ! -e $WINEPREFIX/ready ]]; then
    wine winecfg -v win10 &>/dev/null
    wineserver -w
    touch "$WINEPREFIX/ready"
  fi
  # Wine's own processes start with the first program, and would keep its output open.
  wineserver -p &>/dev/null || true
  wine wineboot &>/dev/null
}

# use_platform NAME: sets TREE, TARGET_CC, TARGET_CXX, CMAKE_OPTIONS, and RUN and EXE, which go
# before and after a program's name.
use_platform() {
  need_portable_headers
  TREE=$CROSS/$1 RUN=() EXE='' CMAKE_OPTIONS=()
  MODULE_FLAGS=(-static-libstdc++ -pthread -ldl "-Wl,-z,nodelete,--exclude-libs,ALL")
  case $1 in
    linux-x86_64)
      use_old_glibc x86_64 linux-64
      RUN=("$SYSROOT/lib64/ld-linux-x86-64.so.2" --library-path "$TARGET_LIBRARIES:$TREE/lib")
      ;;
    linux-aarch64)
      need_packages qemu-user
      use_old_glibc aarch64 linux-aarch64
      # The Cortex-A53 has only ARMv8.0, so an instruction from a later version would trap.
      RUN=("$(command -v qemu-aarch64)" -cpu cortex-a53 -L "$SYSROOT"
        -E "LD_LIBRARY_PATH=$TARGET_LIBRARIES:$TREE/lib")
      ;;
    linux-musl-x86_64)
      need_packages musl
      use_zig x86_64-linux-musl
      use_zlib_of linux-64
      SYSTEM=Linux CPU=x86_64 CMAKE_OPTIONS=(-DCMAKE_EXE_LINKER_FLAGS=-dynamic) MODULE_FLAGS=()
      RUN=(/lib/ld-musl-x86_64.so.1 --library-path "$TREE/lib")
      ;;
    windows-x86_64)
      need_packages g++-mingw-w64-x86-64-posix libz-mingw-w64-dev
      use_wine
      SYSTEM=Windows CPU=AMD64 EXE=.exe ZLIB=(/usr/x86_64-w64-mingw32/{include,lib/libz.a})
      TARGET_CC=x86_64-w64-mingw32-gcc-posix TARGET_CXX=x86_64-w64-mingw32-g++-posix
      CMAKE_OPTIONS=(-DCMAKE_{EXE,MODULE}_LINKER_FLAGS=-static) MODULE_FLAGS=(-static)
      export WINEPATH=Z:$TREE/lib
      RUN=("$(command -v wine)")
      ;;
    macos-arm64)
      use_zig aarch64-macos
      use_zlib_of osx-arm64
      SYSTEM=Darwin CPU=arm64
      ;;
    *) die "there is no platform called '$1'" ;;
  esac
  CMAKE_OPTIONS+=(
    -DCMAKE_SYSTEM_NAME="$SYSTEM" -DCMAKE_SYSTEM_PROCESSOR="$CPU"
    -DCMAKE_C_COMPILER="$TARGET_CC" -DCMAKE_CXX_COMPILER="$TARGET_CXX"
    -DCMAKE_CROSSCOMPILING_EMULATOR="$(IFS=';' && echo "${RUN[*]}")"
    -DTENSORBUF_{HIGHWAY,RAPIDJSON,PROTOZERO,FLATBUFFERS}_INCLUDE="$CROSS/include"
    -DTENSORBUF_ZLIB_INCLUDE="${ZLIB[0]}" -DTENSORBUF_ZLIB_LIBRARY="${ZLIB[1]}"
    --no-warn-unused-cli -DCMAKE_SKIP_RPATH=ON -DTENSORBUF_WERROR=ON "${UNITY[@]}"
  )
}

# make_import_library DEF_FILE DLL_NAME OUTPUT: in the form that MSVC's linker takes.
make_import_library() {
  need_packages llvm-19
  llvm-dlltool-19 -m i386:x86-64 -d "$1" -D "$2" -l "$3"
}

# make_module OUTPUT (OPTION | SOURCE | IMPORT_LIBRARY)...: a package's native part, for the platform in use. It has
# its C++ runtime inside, and loads the library by itself.
make_module() {
  local output=$1 word options=() sources=() imports=() objects=$TREE/module
  for word in "${@:2}"; do
    case $word in
      -*) options+=("$word") ;;
      *.a | *.dll) imports+=("$word") ;;
      *) sources+=("$(realpath "$word")") ;;
    esac
  done
  rm -rf "$objects" && mkdir -p "$objects"
  printf '%s\0' "${sources[@]}" | env -C "$objects" xargs -0 -n 1 -P "$(nproc)" \
    ccache "$TARGET_CXX" -std=c++20 -O2 -fPIC -fvisibility=hidden -ffunction-sections -DNOMINMAX \
    -I"$ROOT/include" -I"$ROOT/bindings" "${options[@]}" -c
  "$TARGET_CXX" -shared -s -Wl,--gc-sections "$objects"/*.o* "${imports[@]}" "${MODULE_FLAGS[@]}" -o "$output"
}
