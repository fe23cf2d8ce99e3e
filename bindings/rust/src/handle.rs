use std::fmt;

use crate::error::load;
use crate::{sys, Code, Error, Result};

/// One handle, released when it is dropped. The library checks every use of it, so a call that
/// passes only handles and numbers is always safe.
pub(crate) struct Handle(pub(crate) u64);

impl Handle {
    /// Calls a function that writes a new handle.
    pub(crate) fn make(call: impl FnOnce(*mut u64) -> sys::TB_Status) -> Result<Self> {
        load()?;
        let mut handle = 0;
        Error::check(call(&mut handle))?;
        Ok(Self(handle))
    }

    /// After an error, the handle is still the caller's.
    pub(crate) fn adopt(handle: u64, kind: i32) -> Result<Self> {
        load()?;
        // SAFETY: it takes any number.
        if unsafe { sys::TB_HandleKind(handle) } == kind {
            return Ok(Self(handle));
        }
        Err(Error::new(Code::InvalidArgument, "the handle is not live, or is of another kind"))
    }

    pub(crate) fn retain(handle: u64) -> Result<Self> {
        // SAFETY: it takes any number.
        Self::make(|out| unsafe { sys::TB_Retain(handle, out) })
    }

    pub(crate) fn into_raw(self) -> u64 {
        std::mem::ManuallyDrop::new(self).0
    }
}

impl Clone for Handle {
    /// Panics if the process has run out of handles.
    fn clone(&self) -> Self {
        Self::retain(self.0).unwrap_or_else(|error| panic!("{error}"))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: whatever was lent through this handle borrows it.
        unsafe { sys::TB_Release(self.0) };
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&describe(self.0).unwrap_or_default())
    }
}

/// Nothing if the handle is not live.
pub(crate) fn describe(handle: u64) -> Option<String> {
    let mut text = [0_u8; sys::TB_MESSAGE_CAPACITY as usize];
    // SAFETY: it writes within the capacity.
    let length = unsafe { sys::TB_Describe(handle, text.as_mut_ptr().cast(), text.len()) };
    let length = usize::try_from(length).ok()?.min(text.len() - 1);
    Some(String::from_utf8_lossy(&text[..length]).into_owned())
}

/// The library refuses a rank over its limit before it reads the list.
pub(crate) fn rank_of<T>(list: &[T]) -> i32 {
    list.len().try_into().unwrap_or(i32::MAX)
}

/// A slice from C, whose pointer may be null or misaligned if it is empty.
pub(crate) unsafe fn lent<'a, T>(data: *const T, length: usize) -> &'a [T] {
    if length == 0 {
        return &[];
    }
    // SAFETY: the caller vouches for the elements and the lifetime.
    unsafe { std::slice::from_raw_parts(data, length) }
}
