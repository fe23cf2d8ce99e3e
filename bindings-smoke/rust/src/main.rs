//! tensorbuf through `extern "C"`, linked to the shared library: smoke FILE.

use std::ffi::{c_void, CStr, CString};
use std::os::raw::c_char;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{env, mem, ptr, slice};

const TB_CODE_INVALID_ARGUMENT: i32 = 3;
const TB_MESSAGE_CAPACITY: usize = 1024;

type Deallocator = unsafe extern "C" fn(data: *mut c_void, length: usize, arg: *mut c_void);

#[repr(C)]
struct Buffer {
    data: *const u8,
    length: usize,
    data_deallocator: Option<unsafe extern "C" fn(*mut c_void, usize)>,
}

#[repr(C)]
#[derive(Default)]
struct MemoryStats {
    struct_size: usize,
    live_handles: i64,
    live_storages: i64,
    allocated_bytes: i64,
    peak_allocated_bytes: i64,
    wrapped_bytes: i64,
    mapped_bytes: i64,
}

#[link(name = "tensorbuf")]
extern "C" {
    fn TB_GetCode(status: i32) -> i32;
    fn TB_Message(status: i32, out: *mut c_char, capacity: usize) -> *const c_char;
    fn TB_NewBufferFromString(data: *const u8, length: usize) -> *mut Buffer;
    fn TB_GetBuffer(buffer: *const Buffer) -> Buffer;
    fn TB_DeleteBuffer(buffer: *mut Buffer);
    fn TB_Retain(handle: u64, out: *mut u64) -> i32;
    fn TB_Release(handle: u64) -> i32;
    fn TB_NewStorage(
        data: *mut c_void,
        size: usize,
        deallocator: Option<Deallocator>,
        arg: *mut c_void,
        flags: u32,
        out: *mut u64,
    ) -> i32;
    fn TB_StorageData(storage: u64) -> *const u8;
    fn TB_OpenFile(path: *const c_char, flags: u32, out: *mut u64) -> i32;
    fn TB_FindTensor(file: u64, name: *const c_char, out: *mut u64) -> i32;
    fn TB_TensorWaitForReadReady(tensor: u64, timeout_ns: i64, data: *mut *const u8) -> i32;
    fn TB_TensorByteSize(tensor: u64) -> i64;
    fn TB_GetMemoryStats(stats: *mut MemoryStats) -> i32;
    fn TB_LiveHandleCount() -> i64;
}

#[derive(Debug)]
struct Error {
    code: i32,
    message: String,
}

fn check(status: i32) -> Result<(), Error> {
    if status == 0 {
        return Ok(());
    }
    let mut text = [0; TB_MESSAGE_CAPACITY];
    // SAFETY: the library ends the text with a NUL, within the capacity.
    let message = unsafe { CStr::from_ptr(TB_Message(status, text.as_mut_ptr(), text.len())) };
    Err(Error {
        code: unsafe { TB_GetCode(status) },
        message: message.to_string_lossy().into_owned(),
    })
}

/// One owner's reference. The library checks handles, so passing any number to it is sound.
struct Handle(u64);

impl Handle {
    fn make(call: impl FnOnce(*mut u64) -> i32) -> Result<Self, Error> {
        let mut out = 0;
        check(call(&mut out)).map(|()| Self(out))
    }

    fn retain(&self) -> Result<Self, Error> {
        Self::make(|out| unsafe { TB_Retain(self.0, out) })
    }

    /// A tensor's bytes, which need not be aligned. The borrow ends before the handle does.
    ///
    /// # Safety
    /// No other owner may write them meanwhile.
    unsafe fn bytes(&self) -> Result<&[u8], Error> {
        let mut data = ptr::null();
        check(TB_TensorWaitForReadReady(self.0, -1, &mut data))?;
        Ok(slice::from_raw_parts(
            data,
            TB_TensorByteSize(self.0) as usize,
        ))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        unsafe { TB_Release(self.0) };
    }
}

/// Gives `owner` to the library, which drops it on whichever thread lets go last: hence `Send`.
fn lend<T: AsMut<[u8]> + Send + 'static>(owner: T) -> Result<Handle, Error> {
    unsafe extern "C" fn take_back<T>(_data: *mut c_void, _length: usize, owner: *mut c_void) {
        drop(Box::from_raw(owner.cast::<T>()));
    }
    let owner = Box::into_raw(Box::new(owner));
    // SAFETY: the box is freed once: by take_back after success, and here after failure.
    Handle::make(|out| unsafe {
        let bytes = (*owner).as_mut();
        let (data, size) = (bytes.as_mut_ptr().cast(), bytes.len());
        let status = TB_NewStorage(data, size, Some(take_back::<T>), owner.cast(), 0, out);
        if status != 0 {
            drop(Box::from_raw(owner));
        }
        status
    })
}

fn open_tensor(path: &CStr) -> Result<Handle, Error> {
    let file = Handle::make(|out| unsafe { TB_OpenFile(path.as_ptr(), 0, out) })?;
    Handle::make(|out| unsafe { TB_FindTensor(file.0, b"w\0".as_ptr().cast(), out) })
}

fn make_and_free_a_buffer() {
    unsafe {
        let made = TB_NewBufferFromString(b"a\0b".as_ptr(), 3);
        assert!(!made.is_null());
        let buffer = TB_GetBuffer(made);
        assert_eq!(slice::from_raw_parts(buffer.data, buffer.length), b"a\0b");
        TB_DeleteBuffer(made);
    }
}

fn lend_memory() -> Result<(), Error> {
    static DROPS: AtomicUsize = AtomicUsize::new(0);
    struct Counted(Vec<u8>);
    impl AsMut<[u8]> for Counted {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }
    impl Drop for Counted {
        fn drop(&mut self) {
            DROPS.fetch_add(1, Ordering::SeqCst);
        }
    }

    let memory = vec![0; 16];
    let address = memory.as_ptr();
    let first = lend(Counted(memory))?;
    let second = first.retain()?;
    drop(first);
    assert_eq!(unsafe { TB_StorageData(second.0) }, address);
    assert_eq!(DROPS.load(Ordering::SeqCst), 0);
    drop(second);
    assert_eq!(DROPS.load(Ordering::SeqCst), 1);
    Ok(())
}

fn read_a_file(path: &CStr) -> Result<(), Error> {
    let tensor = open_tensor(path)?;
    let expected = [7.0, 8.0, 9.0, 10.0].map(f32::to_ne_bytes).concat();
    assert_eq!(unsafe { tensor.bytes() }?, expected);
    let mut stats = MemoryStats {
        struct_size: mem::size_of::<MemoryStats>(),
        ..Default::default()
    };
    check(unsafe { TB_GetMemoryStats(&mut stats) })?;
    assert!(stats.mapped_bytes > 0 && stats.allocated_bytes == 0);
    Ok(())
}

fn release_twice(path: &CStr) -> Result<(), Error> {
    let released = open_tensor(path)?.0;
    let error = check(unsafe { TB_Release(released) }).unwrap_err();
    assert_eq!(error.code, TB_CODE_INVALID_ARGUMENT);
    assert!(error.message.contains("released"), "{error:?}");
    Ok(())
}

/// Rust has no collector; the end of a scope does its job.
fn forget_a_handle(path: &CStr) -> Result<(), Error> {
    let _tensor = open_tensor(path)?;
    assert_eq!(unsafe { TB_LiveHandleCount() }, 1);
    Ok(())
}

fn main() -> Result<(), Error> {
    let path = env::args().nth(1).expect("usage: smoke FILE");
    let path = CString::new(path).expect("an argument has no NUL");
    make_and_free_a_buffer();
    lend_memory()?;
    read_a_file(&path)?;
    release_twice(&path)?;
    forget_a_handle(&path)?;
    assert_eq!(unsafe { TB_LiveHandleCount() }, 0);
    println!("Rust: ok");
    Ok(())
}
