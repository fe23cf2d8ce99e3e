//! What is live in this process, in any language.

use crate::error::load;
use crate::handle::describe;
use crate::{sys, Error, Result};

/// Bytes are counted once, however many views they have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryStats {
    /// Handles that have not been released.
    pub live_handles: usize,
    /// Separate blocks of bytes.
    pub live_storages: usize,
    /// What the library has allocated.
    pub allocated_bytes: usize,
    /// The most that that has been.
    pub peak_allocated_bytes: usize,
    /// What others have allocated, such as vectors.
    pub wrapped_bytes: usize,
    /// Mapped files.
    pub mapped_bytes: usize,
}

/// The figures are exact while no other thread is in the library.
pub fn memory_stats() -> Result<MemoryStats> {
    load()?;
    let mut stats = sys::TB_MemoryStats::default();
    // SAFETY: the struct has its size set.
    Error::check(unsafe { sys::TB_GetMemoryStats(&mut stats) })?;
    Ok(MemoryStats {
        live_handles: stats.live_handles as usize,
        live_storages: stats.live_storages as usize,
        allocated_bytes: stats.allocated_bytes as usize,
        peak_allocated_bytes: stats.peak_allocated_bytes as usize,
        wrapped_bytes: stats.wrapped_bytes as usize,
        mapped_bytes: stats.mapped_bytes as usize,
    })
}

/// A line about each live handle, for finding leaks.
pub fn live_handles() -> Result<Vec<String>> {
    load()?;
    let (mut handles, mut count) = (Vec::new(), 1);
    while count > handles.len() {
        handles.resize(count, 0);
        // SAFETY: the list comes with its length.
        Error::check(unsafe {
            sys::TB_ListLiveHandles(handles.as_mut_ptr(), handles.len(), &mut count)
        })?;
    }
    Ok(handles[..count].iter().copied().filter_map(describe).collect())
}
