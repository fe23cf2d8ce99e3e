//! Finds or builds the library that the crate carries.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

fn target(part: &str) -> String {
    env::var(format!("CARGO_CFG_TARGET_{part}")).unwrap_or_default()
}

/// A released crate has a folder for each platform, where a checkout has the sources.
fn prebuilt_or_built() -> PathBuf {
    let prebuilt = Path::new(env!("CARGO_MANIFEST_DIR")).join("prebuilt");
    if !prebuilt.is_dir() {
        return build_from_source();
    }
    let libc = if target("ENV") == "musl" { "-musl" } else { "" };
    prebuilt.join(format!("{}{libc}-{}", target("OS"), target("ARCH")))
}

fn cmake(command: &mut Command) {
    assert!(
        command.status().is_ok_and(|status| status.success()),
        "{command:?} failed. Install what docs/building.md lists, or set TENSORBUF_LIB_DIR to the \
         folder of a built library"
    );
}

fn build_from_source() -> PathBuf {
    assert_eq!(
        env::var("HOST"),
        env::var("TARGET"),
        "to cross-compile, set TENSORBUF_LIB_DIR to the folder of the target's library"
    );
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../..");
    for part in ["capi", "core", "include"] {
        println!("cargo::rerun-if-changed={}", source.join(part).display());
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    cmake(Command::new("cmake").arg("-S").arg(source).arg("-B").arg(&folder));
    let jobs = env::var("NUM_JOBS").expect("Cargo sets NUM_JOBS");
    let options = ["--target", "tensorbuf", "--parallel", &jobs];
    cmake(Command::new("cmake").arg("--build").arg(&folder).args(options));
    folder.join("lib")
}

fn main() {
    println!("cargo::rerun-if-env-changed=TENSORBUF_LIB_DIR");
    let own = env::var_os("TENSORBUF_LIB_DIR").filter(|folder| !folder.is_empty());
    let name = if target("OS") == "windows" { "tensorbuf.dll" } else { "libtensorbuf.so.1" };
    let library = own.clone().map_or_else(prebuilt_or_built, PathBuf::from).join(name);
    assert!(
        library.is_absolute() && library.is_file(),
        "TENSORBUF_LIB_DIR must be the absolute path of a folder with {name}, but there is no {}",
        library.display()
    );
    if own.is_some() {
        println!("cargo::rerun-if-changed={}", library.display());
    }
    println!("cargo::rustc-env=TENSORBUF_LIBRARY={}", library.display());
}
