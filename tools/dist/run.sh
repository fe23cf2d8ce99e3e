#!/usr/bin/env bash
# Writes the files of a release to build/dist. usage: run.sh [PART...]
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tools/platforms.sh
source tools/platforms.sh
# shellcheck source=tools/dist/wheels.sh
source tools/dist/wheels.sh

DIST=$BUILD/dist
# Each platform's installed files, which the packages take their libraries from, and scratch folders.
STAGE=$BUILD/dist-stage
NAME=tensorbuf-$(project_version)

fresh_folder() { rm -rf "$1" && mkdir -p "$1"; }

# archive FOLDER: with nothing in it of who made it.
archive() {
  tar --create --gzip --owner=0 --group=0 --numeric-owner --sort=name -C "$STAGE" \
    --file "$DIST/$1.tar.gz" "$1"
}

library_of() {
  case $1 in
    windows-*) echo "$STAGE/$NAME-$1/bin/tensorbuf.dll" ;;
    *) echo "$STAGE/$NAME-$1/lib/libtensorbuf.so.1" ;;
  esac
}

# add_licences FOLDER: ours, and those of all that is compiled into our files.
add_licences() {
  local package
  mkdir -p "$1/licenses"
  cp LICENSE "$1/licenses/tensorbuf.txt"
  for package in libhwy-dev rapidjson-dev libprotozero-dev libflatbuffers-dev zlib1g-dev \
    mingw-w64-common; do
    cp "/usr/share/doc/$package/copyright" "$1/licenses/${package%-*}.txt"
  done
  cp "$BUILD"/venv/zig/lib/python*/site-packages/ziglang/lib/libcxx/LICENSE.TXT "$1/licenses/libc++.txt"
}

make_archive() (
  local prefix=$STAGE/$NAME-$1
  use_platform "$1"
  cmake_build "$TREE" "tensorbuf tensorbuf_static" "${CMAKE_OPTIONS[@]}" -DCMAKE_INSTALL_LIBDIR=lib
  fresh_folder "$prefix"
  cmake --install "$TREE" --prefix "$prefix" >/dev/null
  rm "$prefix/lib/libtensorbuf.a" # it would suit only one compiler's C++ runtime
  llvm-strip-19 "$(library_of "$1")"
  add_licences "$prefix"
  if [[ $1 == windows-* ]]; then
    make_import_library capi/tensorbuf.def tensorbuf.dll "$prefix/lib/tensorbuf.lib"
    rm -f "$DIST/$NAME-$1.zip"
    cd "$STAGE" && zip --quiet --recurse-paths -X "$DIST/$NAME-$1.zip" "$NAME-$1"
  else
    archive "$NAME-$1"
  fi
)

dist_archives() {
  local platform
  for platform in "${PLATFORMS[@]}"; do make_archive "$platform"; done
}

dist_source() {
  fresh_folder "$STAGE/$NAME"
  git ls-files -z | tar --create --null --files-from=- | tar --extract -C "$STAGE/$NAME"
  add_licences "$STAGE/$NAME/third_party"
  cp -r /usr/include/{flatbuffers,hwy,protozero,rapidjson} "$STAGE/$NAME/third_party"
  archive "$NAME"
}

dist_jar() {
  local platform folder=$STAGE/jar
  fresh_folder "$folder"
  for platform in "${PLATFORMS[@]}"; do
    install -D -t "$folder/tensorbuf/${platform/x86_64/amd64}" "$(library_of "$platform")"
  done
  add_licences "$folder/META-INF"
  bindings/java/dev.sh package
  cp "$BUILD/java/target/tensorbuf.jar" "$DIST/$NAME.jar"
  (cd "$folder" && zip --quiet --recurse-paths -X "$DIST/$NAME.jar" .)
}

# make_addon PLATFORM FOLDER
make_addon() (
  local headers=$ROOT/node_modules/node-api-headers imports=()
  use_platform "$1"
  install -D -t "$2" "$(library_of "$1")"
  if [[ $1 == windows-* ]]; then
    x86_64-w64-mingw32-dlltool -d "$headers/def/node_api.def" -D node.exe -l "$TREE/libnode.a"
    imports=("$TREE/libnode.a")
  fi
  make_module "$2/tensorbuf.node" "-isystem$headers/include" bindings/node/native/*.cc "${imports[@]}"
)

dist_npm() {
  local platform folder=$STAGE/npm built=bindings/node/dist
  need_toolchain_of node
  bindings/node/dev.sh build
  fresh_folder "$folder"
  install -D -m 644 -t "$folder/$built" $built/*.js $built/*.d.ts
  for platform in "${PLATFORMS[@]}"; do make_addon "$platform" "$folder/$built/$platform"; done
  add_licences "$folder/$built"
  cp package.json LICENSE README.md "$folder"
  (cd "$folder" && npm pkg delete scripts devDependencies && npm pack --silent --pack-destination "$DIST")
}

dist_nuget() {
  local platform runtime folder=$STAGE/nuget
  need_toolchain_of dotnet
  fresh_folder "$folder"
  for platform in "${PLATFORMS[@]}"; do
    runtime=$(sed 's/x86_64/x64/; s/aarch64/arm64/; s/windows/win/' <<<"$platform")
    install -D -t "$folder/runtimes/$runtime/native" "$(library_of "$platform")"
  done
  add_licences "$folder"
  dotnet pack bindings/dotnet/Tensorbuf -p:Prebuilt="$folder" --output "$DIST" --verbosity quiet
}

dist_crates() {
  local platform folder=$STAGE/crates
  need_toolchain_of rust 1.90 # to package a crate whose dependency is not yet published
  fresh_folder "$folder"
  cp -r bindings/rust/{Cargo.toml,benches,src,sys} LICENSE "$folder"
  for platform in "${PLATFORMS[@]}"; do
    install -D -t "$folder/sys/prebuilt/$platform" "$(library_of "$platform")"
  done
  add_licences "$folder/sys"
  cargo package --quiet --manifest-path "$folder/Cargo.toml" --workspace --no-verify --allow-dirty
  cp "$folder"/target/package/*.crate "$DIST"
}

need_packages git llvm-19 mingw-w64-common zip
need_venv zig tools/zig-requirements.txt
if (($# == 0)); then
  rm -rf "$DIST"
  set -- archives source wheels jar npm nuget crates
fi
mkdir -p "$DIST" "$STAGE"
for part; do
  say "dist: $part"
  "dist_$part"
done
cd "$DIST"
sha256sum [Tt]ensorbuf* | tee SHA256SUMS
