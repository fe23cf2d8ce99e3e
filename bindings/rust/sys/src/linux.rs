//! Loading a library from memory.

use std::ffi::{c_void, CStr, CString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::ptr::NonNull;

pub(super) use libc::dlsym as find_symbol;

const SONAME: &CStr = c"libtensorbuf.so.1";

fn dlopen(path: &CStr, flags: i32) -> Option<NonNull<c_void>> {
    // SAFETY: loading the library has no precondition.
    NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | flags) })
}

pub(super) fn find_loaded() -> Option<NonNull<c_void>> {
    dlopen(SONAME, libc::RTLD_NOLOAD)
}

/// The descriptor stays open: the loader would take another file with its number for this one.
pub(super) fn load(bytes: &[u8]) -> io::Result<NonNull<c_void>> {
    // SAFETY: the name ends with a NUL.
    let descriptor = unsafe { libc::memfd_create(SONAME.as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: nothing else owns the new descriptor.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(bytes)?;
    let path = CString::new(format!("/proc/self/fd/{}", file.into_raw_fd()))?;
    // SAFETY: after a failure, dlerror gives this thread's message.
    let reason = || unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy();
    dlopen(&path, 0).ok_or_else(|| io::Error::other(reason()))
}
