//! Raw handles and DLPack, for plugins, other languages and other runtimes.

use std::ptr::{self, NonNull};

use crate::handle::Handle;
use crate::{sys, Code, Error, Fence, File, Result, Signal, Storage, Tensor};

macro_rules! raw_handles {
    ($($type:ident = $kind:ident),*) => {$(
        impl $type {
            /// Lends the handle. Whoever gets it must not release it, nor write to its bytes.
            #[inline]
            pub fn as_raw(&self) -> u64 {
                self.0 .0
            }

            /// Gives the handle to somebody who will release it.
            pub fn into_raw(self) -> u64 {
                self.0.into_raw()
            }

            /// Takes over a handle. After an error, it is still the caller's.
            ///
            /// # Safety
            /// The handle is the caller's to release, and the rest is as for
            /// [`retain_raw`](Self::retain_raw).
            pub unsafe fn from_raw(handle: u64) -> Result<Self> {
                Handle::adopt(handle, sys::$kind).map(Self)
            }

            /// Shares the object behind somebody else's handle.
            ///
            /// # Safety
            /// Any bytes behind it are initialized. Nobody else writes to them while Rust reads or
            /// borrows them, and nobody without a handle reads them while Rust writes. A fence's
            /// signal that guards bytes is given only by their writer.
            pub unsafe fn retain_raw(handle: u64) -> Result<Self> {
                let own = Handle::retain(handle)?;
                let checked = Handle::adopt(own.0, sys::$kind)?;
                own.into_raw();
                Ok(Self(checked))
            }
        }
    )*};
}

raw_handles!(Tensor = TB_KIND_TENSOR, Storage = TB_KIND_STORAGE, File = TB_KIND_FILE);
raw_handles!(Fence = TB_KIND_FENCE, Signal = TB_KIND_SIGNAL);

impl Tensor {
    /// An export that shares the bytes until its consumer calls its deleter.
    pub fn to_dlpack(&self) -> Result<NonNull<sys::DLManagedTensorVersioned>> {
        let mut managed = ptr::null_mut();
        // SAFETY: it writes only `managed`.
        Error::check(unsafe { sys::TB_ToDLPack(self.as_raw(), &mut managed) })?;
        NonNull::new(managed).ok_or_else(|| Error::new(Code::Internal, "the export is null"))
    }

    /// Takes over another runtime's export, with no copy. After an error, it is still the caller's.
    ///
    /// # Safety
    /// It is a valid export that nobody has taken, and the rest is as for
    /// [`retain_raw`](Self::retain_raw).
    pub unsafe fn from_dlpack(managed: NonNull<sys::DLManagedTensorVersioned>) -> Result<Self> {
        // SAFETY: the caller vouches for it.
        Self::make(|out| unsafe { sys::TB_FromDLPack(managed.as_ptr(), out) })
    }
}
