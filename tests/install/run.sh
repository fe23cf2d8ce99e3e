#!/usr/bin/env bash
# Installs with CMake and with Meson, moves each installation, and uses it as an outside project.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

WORK=$BUILD/install
MESON_BUILD=$BUILD/meson
CONSUMER=$ROOT/tests/install/consumer

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
  local output
  output=$("$@" 2>&1) || die "failed: $*"$'\n'"$output"
}

install_with_cmake() {
  build_library
  quietly cmake --install "$BUILD" --prefix "$WORK/unmoved"
  mv "$WORK/unmoved" "$WORK/cmake"
}

# Meson is given the libdir that CMake chose, so that the two installations can be compared.
install_with_meson() {
  [[ -e $MESON_BUILD/build.ninja ]] ||
    quietly meson setup "$MESON_BUILD" --buildtype=plain --werror --prefix=/unmoved --libdir="$LIB"
  quietly meson install -C "$MESON_BUILD" --destdir "$WORK"
  mv "$WORK/unmoved" "$WORK/meson"
}

# The -f and -m options with which a build folder compiles the library's sources.
code_flags() {
  grep -E '"command": .*(tensorbuf_objects\.dir|\.a\.p)/' "$1/compile_commands.json" |
    grep -oE ' -[fm][^ ]+' | grep -v diagnostics-color | sort -u
}

files() { find "$1" -printf '%P %y %l\n' | sort; }

interface() {
  nm --dynamic --defined-only --just-symbols "$1/$LIB/libtensorbuf.so"
  readelf --dynamic "$1/$LIB/libtensorbuf.so" | grep -E 'SONAME|FLAGS|PATH'
}

# check_same FUNCTION CMAKE_FOLDER MESON_FOLDER
check_same() {
  local cmake meson
  cmake=$("$1" "$2")
  meson=$("$1" "$3")
  diff <(echo "$cmake") <(echo "$meson") || die "CMake (<) and Meson (>) differ in $1"
}

check_builds_agree() {
  check_same files "$WORK/cmake" "$WORK/meson"
  diff --recursive --exclude='libtensorbuf.*' "$WORK/cmake" "$WORK/meson"
  check_same interface "$WORK/cmake" "$WORK/meson"
  check_same code_flags "$BUILD" "$MESON_BUILD"
  echo "CMake and Meson agree on files, exports and flags"
}

# check_program PATH: runs a consumer, whose name says how it must be linked.
check_program() {
  local linked=static
  [[ $(readelf --dynamic "$1") != *libtensorbuf.so.1* ]] || linked=shared
  [[ $1 == *"$linked" ]] || die "$1 is linked to the $linked library"
  [[ $("$1") == 3fc0 ]] || die "$1 did not print 1.5 as bfloat16"
  echo "ran ${1#"$WORK/"}"
}

# check_find_package PREFIX LANGUAGE SOURCE
check_find_package() {
  local folder=$1-find_package-$2
  quietly cmake -S "$CONSUMER" -B "$folder" -G Ninja -DCMAKE_PREFIX_PATH="$1" \
    -DLANGUAGE="$2" -DSOURCE="$3"
  quietly cmake --build "$folder"
  check_program "$folder/shared"
  check_program "$folder/static"
}

check_pkg_config() {
  local folder=$1-pkg-config shared static
  local -x PKG_CONFIG_PATH=$1/$LIB/pkgconfig
  mkdir "$folder"
  # Without -r, read undoes the backslashes with which pkg-config quotes spaces.
  # shellcheck disable=SC2162
  {
    read -a shared < <(pkg-config --cflags --libs tensorbuf)
    read -a static < <(pkg-config --cflags --libs --static tensorbuf)
  }
  cc "$CONSUMER/main.c" "${shared[@]}" -Wl,-rpath,"$1/$LIB" -o "$folder/shared"
  cc "$CONSUMER/main.c" "${static[@]/#-ltensorbuf/-l:libtensorbuf.a}" -o "$folder/static"
  check_program "$folder/shared"
  check_program "$folder/static"
}

# LuaJIT reads the same file in bindings-smoke.
check_cdef() {
  need_venv dev tests/install/requirements.txt
  python tests/install/read_cdef.py "$1/$LIB/libtensorbuf.so" "$1/include/tensorbuf/tensorbuf.cdef"
  echo "cffi read tensorbuf.cdef"
}

# check_names_package COMMAND...: a set-up that cannot see Highway must say what to install.
check_names_package() {
  local output
  ! output=$("$@" 2>&1) || die "$* passed without Highway"
  [[ $output == *libhwy-dev* ]] || die "$* did not name libhwy-dev"$'\n'"$output"
}

check_missing_dependency() {
  check_names_package cmake -S . -B "$WORK/cmake-bare" -G Ninja \
    -DCMAKE_FIND_ROOT_PATH="$WORK/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
  check_names_package meson setup "$WORK/meson-bare" -Dcpp_args=-nostdinc
  echo "both name the package of a missing dependency"
}

need_packages meson
rm -rf "$WORK"
mkdir -p "$WORK"
install_with_cmake
LIB=$(sed -n 's/^CMAKE_INSTALL_LIBDIR:PATH=//p' "$BUILD/CMakeCache.txt")
install_with_meson
check_builds_agree
for prefix in "$WORK/cmake" "$WORK/meson"; do
  check_find_package "$prefix" C main.c
  check_pkg_config "$prefix"
done
check_find_package "$WORK/cmake" CXX main.cc
check_cdef "$WORK/cmake"
check_missing_dependency
