//! Finds or builds the library that the crate carries.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

const SONAME: &str = "libtensorbuf.so.1";

fn cmake(command: &mut Command) {
    assert!(
        command.status().is_ok_and(|status| status.success()),
        "{command:?} failed. Install what docs/building.md lists, or set TENSORBUF_LIB_DIR to the \
         folder of a built {SONAME}"
    );
}

fn build_from_source() -> PathBuf {
    assert_eq!(
        env::var("HOST"),
        env::var("TARGET"),
        "to cross-compile, set TENSORBUF_LIB_DIR to the folder of the target's {SONAME}"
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
    let library = own.clone().map_or_else(build_from_source, PathBuf::from).join(SONAME);
    assert!(
        library.is_absolute() && library.is_file(),
        "TENSORBUF_LIB_DIR must be the absolute path of a folder with {SONAME}, but there is no {}",
        library.display()
    );
    if own.is_some() {
        println!("cargo::rerun-if-changed={}", library.display());
    }
    println!("cargo::rustc-env=TENSORBUF_LIBRARY={}", library.display());
}
