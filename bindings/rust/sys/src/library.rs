//! Choosing the copy of the library that this process uses.

use std::ffi::{c_void, CString};
use std::ptr::NonNull;

#[cfg_attr(unix, path = "linux.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

static CARRIED: &[u8] = include_bytes!(env!("TENSORBUF_LIBRARY"));

/// Never unloaded.
pub(crate) struct Library(NonNull<c_void>);

impl Library {
    /// Whatever asks for it by name later, a plugin or another language, gets the same copy.
    pub(crate) fn open() -> Result<Self, String> {
        if let Some(library) = system::find_loaded().map(Self).filter(Self::is_new_enough) {
            return Ok(library);
        }
        system::load(CARRIED).map(Self).map_err(|error| format!("cannot load tensorbuf: {error}"))
    }

    pub(crate) fn symbol(&self, name: &str) -> Result<NonNull<c_void>, String> {
        let text = CString::new(name).map_err(|error| error.to_string())?;
        // SAFETY: the library is open.
        let address = unsafe { system::find_symbol(self.0.as_ptr(), text.as_ptr()) };
        NonNull::new(address).ok_or_else(|| format!("the tensorbuf library is too old for {name}"))
    }

    fn is_new_enough(&self) -> bool {
        self.symbol("TB_Version").is_ok_and(|address| {
            // SAFETY: every release has that function, with this type.
            let version: extern "C" fn() -> i32 = unsafe { std::mem::transmute(address) };
            version() >= crate::TB_VERSION
        })
    }
}
