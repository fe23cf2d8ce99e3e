//! Loading a library through the user's temporary folder.

use std::ffi::{c_char, c_void};
use std::hash::{DefaultHasher, Hasher};
use std::os::windows::ffi::OsStrExt;
use std::ptr::{null_mut, NonNull};
use std::{env, fs, io, process};

#[link(name = "kernel32")]
extern "system" {
    fn GetModuleHandleA(name: *const c_char) -> *mut c_void;
    fn LoadLibraryExW(path: *const u16, reserved: *mut c_void, flags: u32) -> *mut c_void;
    #[link_name = "GetProcAddress"]
    pub(super) fn find_symbol(library: *mut c_void, name: *const c_char) -> *mut c_void;
}

pub(super) fn find_loaded() -> Option<NonNull<c_void>> {
    // SAFETY: the name ends with a NUL, and the library never unloads.
    NonNull::new(unsafe { GetModuleHandleA(c"tensorbuf.dll".as_ptr()) })
}

/// A DLL cannot be removed while it is loaded, so all runs share one file, named by its bytes.
pub(super) fn load(bytes: &[u8]) -> io::Result<NonNull<c_void>> {
    const SEARCH_SYSTEM32: u32 = 0x800;
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    let folder = env::temp_dir().join(format!("tensorbuf-{:x}", hasher.finish()));
    let path = folder.join("tensorbuf.dll");
    let is_there = || fs::read(&path).is_ok_and(|found| found == bytes);
    if !is_there() {
        let new = folder.join(process::id().to_string());
        fs::create_dir_all(&folder)?;
        fs::write(&new, bytes)?;
        if let Err(error) = fs::rename(&new, &path) {
            fs::remove_file(&new)?;
            if !is_there() {
                return Err(error);
            }
        }
    }
    let wide: Vec<u16> = path.as_os_str().encode_wide().chain([0]).collect();
    // SAFETY: the path ends with a NUL, and loading the library has no precondition.
    NonNull::new(unsafe { LoadLibraryExW(wide.as_ptr(), null_mut(), SEARCH_SYSTEM32) })
        .ok_or_else(io::Error::last_os_error)
}
