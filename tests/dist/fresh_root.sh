#!/usr/bin/env bash
# Tries each file of build/dist in a new Debian 12 root, which has compilers but none of the library's
# own dependencies. Run it as root.
# shellcheck source=tools/common.sh
source "$(dirname "$0")/../../tools/common.sh"

FRESH=$BUILD/fresh-root
TOOLS=(
  cmake g++ gcc-aarch64-linux-gnu gcc-mingw-w64-x86-64-win32 libc6-dev-arm64-cross make musl-tools
  pkg-config python3-venv qemu-user unzip wine wine64
)

# Bind mounts end with the namespace, so the root can be removed like any folder.
inside() {
  # shellcheck disable=SC2016
  unshare --mount sh -ec 'mount -t proc proc "$1/proc"; mount --rbind /dev "$1/dev"
    mount --bind -o ro "$2" "$1$2"; root=$1; shift 2; exec chroot "$root" "$@"' - \
    "$FRESH" "$BUILD/conda" /usr/bin/env -i PATH=/usr/sbin:/usr/bin HOME=/root LC_ALL=C.UTF-8 "$@"
}

make_root() {
  local mirror
  [[ $(cat "$FRESH/tools" 2>/dev/null) == "${TOOLS[*]}" ]] && return
  need_packages debootstrap
  apt-get update -qq
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Release: bookworm' | sed -n 1p)
  rm -rf "$FRESH"
  debootstrap --variant=minbase --include=ca-certificates bookworm "$FRESH" "$mirror" >/dev/null
  mkdir -p "$FRESH$BUILD/conda"
  # This machine's way to the packages.
  cp -L /etc/hosts /etc/resolv.conf "$FRESH/etc"
  cp /etc/ssl/certs/ca-certificates.crt "$FRESH/etc/ssl/certs"
  inside apt-get update -qq
  inside DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o Dpkg::Options::=--force-unsafe-io "${TOOLS[@]}" >/dev/null
  echo "${TOOLS[*]}" >"$FRESH/tools"
}

# The root has no registry, so the crates' one dependency comes along.
make_rust_project() (
  local crate
  cd "$FRESH/job"
  for crate in dist/*.crate; do tar --extract --file "$crate"; done
  mkdir -p rust/src rust/.cargo && cd rust
  printf '%s\n' '[workspace]' '[package]' 'name = "first"' 'edition = "2021"' '[dependencies]' \
    "tensorbuf = { path = \"../tensorbuf-$VERSION\" }" '[patch.crates-io]' \
    "tensorbuf-sys = { path = \"../tensorbuf-sys-$VERSION\" }" >Cargo.toml
  touch src/main.rs
  PATH=$BUILD/conda/rust/bin:$PATH cargo vendor --respect-source-config --quiet >/dev/null
  printf '%s\n' 'source.crates-io.replace-with = "here"' 'source.here.directory = "vendor"' \
    >.cargo/config.toml
)

VERSION=$(project_version)
for toolchain in 'node nodejs>=20.9' 'jdk openjdk=25' 'dotnet dotnet-sdk=8' 'rust rust'; do
  try_conda "${toolchain% *}" "${toolchain#* }" || die "could not install $toolchain"
done
need_venv dev tools/requirements.txt
make_root
rm -rf "$FRESH/job"
mkdir "$FRESH/job"
cp -r "$BUILD/dist" tests/dist/first_programs.sh docs/examples/check.h "$FRESH/job"
python -c 'import sys, numpy, safetensors.numpy
safetensors.numpy.save_file({"w": numpy.arange(6, dtype="float16")}, sys.argv[1])' \
  "$FRESH/job/model.safetensors"
make_rust_project
inside /job/first_programs.sh "$VERSION" "$BUILD/conda"
