//! The first three functions of plugin.h, in Rust.

use std::ffi::c_void;
use std::os::raw::c_char;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{mem, panic, ptr, slice};

const TB_FLOAT32: i32 = 1;
const TB_CODE_INVALID_ARGUMENT: i32 = 3;

type Deallocator = unsafe extern "C" fn(data: *mut c_void, length: usize, arg: *mut c_void);

/// The start of TB_TensorSpec. The library takes the rest for zero.
#[repr(C)]
struct TensorSpec {
    struct_size: usize,
    dtype: i32,
    rank: i32,
    dims: *const i64,
    strides: *const i64,
    name: *const c_char,
}

#[link(name = "tensorbuf")]
extern "C" {
    fn TB_NewStatus(code: i32, message: *const c_char) -> i32;
    fn TB_Retain(handle: u64, out: *mut u64) -> i32;
    fn TB_Release(handle: u64) -> i32;
    fn TB_NewStorage(
        data: *mut c_void,
        size: usize,
        deallocator: Deallocator,
        arg: *mut c_void,
        flags: u32,
        out: *mut u64,
    ) -> i32;
    fn TB_NewTensorFromSpec(spec: *const TensorSpec, storage: u64, out: *mut u64) -> i32;
    fn TB_TensorType(tensor: u64) -> i32;
    fn TB_TensorElementCount(tensor: u64) -> i64;
    fn TB_TensorWaitForWriteReady(tensor: u64, timeout_ns: i64, data: *mut *mut f32) -> i32;
    fn TB_CloneTensor(tensor: u64, dtype: i32, flags: u32, out: *mut u64) -> i32;
}

static KEPT: AtomicU64 = AtomicU64::new(0);

struct Handle(u64);

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { TB_Release(self.0) };
    }
}

struct Lent {
    values: Vec<f32>,
    freed: *mut i32,
}

unsafe extern "C" fn free_lent(_data: *mut c_void, _length: usize, arg: *mut c_void) {
    let lent = Box::from_raw(arg.cast::<Lent>());
    *lent.freed += 1;
}

/// Panics with a status that is not 0, and prints nothing.
fn check(status: i32) {
    if status != 0 {
        panic::resume_unwind(Box::new(status));
    }
}

/// No panic may unwind into the host.
fn catching(work: impl FnOnce() + panic::UnwindSafe) -> i32 {
    match panic::catch_unwind(work) {
        Ok(()) => 0,
        Err(payload) => *payload.downcast().expect("a status"),
    }
}

#[no_mangle]
unsafe extern "C" fn plugin_count(count: i64, flags: u32, freed: *mut i32, out: *mut u64) -> i32 {
    catching(|| {
        let values = (0..count).map(|i| i as f32).collect();
        let lent = Box::into_raw(Box::new(Lent { values, freed }));
        let data = (*lent).values.as_mut_ptr().cast();
        let size = count as usize * mem::size_of::<f32>();
        let mut storage = Handle(0);
        let status = TB_NewStorage(data, size, free_lent, lent.cast(), flags, &mut storage.0);
        if status != 0 {
            drop(Box::from_raw(lent));
        }
        check(status);
        let spec = TensorSpec {
            struct_size: mem::size_of::<TensorSpec>(),
            dtype: TB_FLOAT32,
            rank: 1,
            dims: &count,
            strides: ptr::null(),
            name: b"count\0".as_ptr().cast(),
        };
        check(TB_NewTensorFromSpec(&spec, storage.0, out));
    })
}

#[no_mangle]
unsafe extern "C" fn plugin_keep(tensor: u64) -> i32 {
    catching(|| {
        let mut own = Handle(0);
        check(TB_Retain(tensor, &mut own.0));
        if TB_TensorType(own.0) != TB_FLOAT32 {
            let message = b"not float32\0".as_ptr().cast();
            check(TB_NewStatus(TB_CODE_INVALID_ARGUMENT, message));
        }
        own.0 = KEPT.swap(own.0, Ordering::AcqRel);
    })
}

#[no_mangle]
unsafe extern "C" fn plugin_negate(copy: *mut u64) -> i32 {
    catching(|| {
        let tensor = Handle(KEPT.swap(0, Ordering::AcqRel));
        let mut data = ptr::null_mut();
        check(TB_TensorWaitForWriteReady(tensor.0, -1, &mut data));
        for value in slice::from_raw_parts_mut(data, TB_TensorElementCount(tensor.0) as usize) {
            *value = -*value;
        }
        check(TB_CloneTensor(tensor.0, 0, 0, copy));
    })
}
