//! Choosing the copy of the library that this process uses.

use std::ffi::{c_void, CStr, CString};
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::ptr::NonNull;

const SONAME: &CStr = c"libtensorbuf.so.1";
static CARRIED: &[u8] = include_bytes!(env!("TENSORBUF_LIBRARY"));

/// Never unloaded.
pub(crate) struct Library(NonNull<c_void>);

impl Library {
    /// Whatever asks for the soname later, a plugin or another language, gets the same copy.
    pub(crate) fn open() -> Result<Self, String> {
        let loaded = Self::dlopen(SONAME, libc::RTLD_NOLOAD).filter(Self::is_new_enough);
        if let Some(library) = loaded {
            return Ok(library);
        }
        let path = unpack().map_err(|error| format!("cannot unpack tensorbuf: {error}"))?;
        // SAFETY: after a failure, dlerror gives this thread's message.
        let reason = || unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy();
        Self::dlopen(&path, 0).ok_or_else(|| format!("cannot load tensorbuf: {}", reason()))
    }

    pub(crate) fn symbol(&self, name: &str) -> Result<NonNull<c_void>, String> {
        let text = CString::new(name).map_err(|error| error.to_string())?;
        // SAFETY: the library is open.
        let address = unsafe { libc::dlsym(self.0.as_ptr(), text.as_ptr()) };
        NonNull::new(address).ok_or_else(|| format!("the tensorbuf library is too old for {name}"))
    }

    fn dlopen(path: &CStr, flags: i32) -> Option<Self> {
        // SAFETY: loading the library has no precondition.
        NonNull::new(unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW | flags) }).map(Self)
    }

    fn is_new_enough(&self) -> bool {
        self.symbol("TB_Version").is_ok_and(|address| {
            // SAFETY: every release has that function, with this type.
            let version: extern "C" fn() -> i32 = unsafe { std::mem::transmute(address) };
            version() >= crate::TB_VERSION
        })
    }
}

/// The descriptor stays open: the loader would take another file with its number for this one.
fn unpack() -> io::Result<CString> {
    // SAFETY: the name ends with a NUL.
    let descriptor = unsafe { libc::memfd_create(SONAME.as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: nothing else owns the new descriptor.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(CARRIED)?;
    Ok(CString::new(format!("/proc/self/fd/{}", file.into_raw_fd()))?)
}
