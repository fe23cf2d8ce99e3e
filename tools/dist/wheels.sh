# shellcheck shell=bash
# The wheels of a release: this machine's own wheel, with its compiled parts made again for each
# platform. run.sh sources this.

# make_wheel PLATFORM CONDA_PLATFORM PYTHON_VERSION PLATFORM_TAG
make_wheel() (
  local python=$BUILD/conda/python-$3-$2 tag=cp${3/./} folder=$STAGE/wheel nanobind package
  local abi=$tag extension=_native.so system=${1%%-*} sources
  local flags=(-DNDEBUG -DNB_DOMAIN=tensorbuf -DNB_COMPACT_ASSERTIONS -fno-strict-aliasing)
  use_platform "$1"
  need_conda "python-$3-$2" --platform "$2" "python=$3"
  nanobind=$(bindings/python/dev.sh python -c 'import nanobind; print(nanobind.__path__[0])')
  flags+=("-isystem$nanobind/include" "-isystem$nanobind/ext/robin_map/include")
  flags+=("-isystem$python/include/python$3" "-isystem$python/include")
  # nanobind has the stable ABI from 3.12.
  if [[ $3 == 3.12 ]]; then
    abi=abi3 extension=_native.abi3.so
    flags+=(-DPy_LIMITED_API=0x030C0000)
  fi
  if [[ $system == windows ]]; then
    extension=_native.pyd
    flags+=(-DMS_WIN64 "-Wa,-mbig-obj")
    flags+=("$python/python3.dll")
  fi

  fresh_folder "$folder"
  wheel unpack --dest "$folder" "$(bindings/python/dev.sh wheel)" >/dev/null
  package=$folder/$NAME/tensorbuf
  rm "$package"/_native.*.so "$package"/lib/*
  cp "$(library_of "$1")" "$package/lib"
  mapfile -t sources < <(find bindings/python/native -name '*.cc' -not -name 'handover_*')
  make_module "$package/$extension" "${flags[@]}" "${sources[@]}" \
    "bindings/python/native/handover_$system.cc" "$nanobind/src/nb_combined.cpp"
  add_licences "$folder/$NAME/$NAME.dist-info"
  cp "$nanobind"-*.dist-info/licenses/LICENSE "$folder/$NAME/$NAME.dist-info/licenses/nanobind.txt"
  sed -i "s/^Tag: .*/Tag: $tag-$abi-$4/" "$folder/$NAME/$NAME.dist-info/WHEEL"
  wheel pack --dest-dir "$DIST" "$folder/$NAME"
)

dist_wheels() {
  local version
  need_venv dev tools/dist/requirements.txt
  for version in 3.10 3.11 3.12; do
    make_wheel linux-x86_64 linux-64 $version manylinux_2_28_x86_64
  done
  make_wheel linux-aarch64 linux-aarch64 3.12 manylinux_2_28_aarch64
  make_wheel windows-x86_64 win-64 3.12 win_amd64
}
