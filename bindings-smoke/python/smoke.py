"""tensorbuf through ctypes: smoke.py LIBRARY FILE."""

import ctypes
import gc
import os
import sys
import weakref
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from ctypes import c_uint64 as Handle
from typing import Any

TB_CODE_INVALID_ARGUMENT = 3
TB_MESSAGE_CAPACITY = 1024

Deallocator = ctypes.CFUNCTYPE(None, c_void_p, c_size_t, c_void_p)


class Buffer(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("length", c_size_t), ("data_deallocator", c_void_p))


class MemoryStats(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("live_handles", c_int64),
        ("live_storages", c_int64),
        ("allocated_bytes", c_int64),
        ("peak_allocated_bytes", c_int64),
        ("wrapped_bytes", c_int64),
        ("mapped_bytes", c_int64),
    )


class TensorbufError(Exception):
    def __init__(self, status: int) -> None:
        text = ctypes.create_string_buffer(TB_MESSAGE_CAPACITY)
        super().__init__(tb.TB_Message(status, text, len(text)).decode(errors="replace"))
        self.code: int = tb.TB_GetCode(status)


# The result, then the parameters. Undeclared, ctypes would cut handles and pointers to 32 bits.
SIGNATURES: dict[str, list[Any]] = {
    "TB_GetCode": [c_int32, c_int32],
    "TB_Message": [c_char_p, c_int32, c_char_p, c_size_t],
    "TB_NewBufferFromString": [POINTER(Buffer), c_char_p, c_size_t],
    "TB_DeleteBuffer": [None, POINTER(Buffer)],
    "TB_Retain": [c_int32, Handle, POINTER(Handle)],
    "TB_Release": [c_int32, Handle],
    "TB_NewStorage": [
        c_int32,
        c_void_p,
        c_size_t,
        Deallocator,
        c_void_p,
        c_uint32,
        POINTER(Handle),
    ],
    "TB_StorageData": [c_void_p, Handle],
    "TB_OpenFile": [c_int32, c_char_p, c_uint32, POINTER(Handle)],
    "TB_FindTensor": [c_int32, Handle, c_char_p, POINTER(Handle)],
    "TB_TensorData": [c_void_p, Handle],
    "TB_TensorByteSize": [c_int64, Handle],
    "TB_GetMemoryStats": [c_int32, POINTER(MemoryStats)],
    "TB_LiveHandleCount": [c_int64],
}

tb = ctypes.CDLL(sys.argv[1])
for name, (result, *parameters) in SIGNATURES.items():
    getattr(tb, name).restype = result
    getattr(tb, name).argtypes = parameters


def check(status: int) -> None:
    if status:
        raise TensorbufError(status)


def expect(condition: bool, what: str) -> None:
    if not condition:
        raise AssertionError(f"expected {what}")


def open_tensor(path: str) -> Handle:
    file, tensor = Handle(), Handle()
    check(tb.TB_OpenFile(os.fsencode(path), 0, byref(file)))
    try:
        check(tb.TB_FindTensor(file, b"w", byref(tensor)))
    finally:
        check(tb.TB_Release(file))
    return tensor


def view(tensor: Handle) -> memoryview:
    """Takes the handle, which is released when the last view of the bytes has been collected."""
    data = (ctypes.c_char * tb.TB_TensorByteSize(tensor)).from_address(tb.TB_TensorData(tensor))
    weakref.finalize(data, tb.TB_Release, tensor)
    return memoryview(data).cast("B").toreadonly()


# What the library has borrowed, by token. One deallocator serves all loans, and is never freed.
loans: dict[int, object] = {}
returned: list[int] = []


def take_back(data: int, length: int, token: int) -> None:
    returned.append(token)
    del loans[token]


deallocator = Deallocator(take_back)


def make_and_free_a_buffer() -> None:
    buffer = tb.TB_NewBufferFromString(b"a\0b", 3)
    contents = ctypes.string_at(buffer.contents.data, buffer.contents.length)
    expect(contents == b"a\0b", "the buffer's three bytes")
    tb.TB_DeleteBuffer(buffer)


def lend_memory() -> None:
    # While this ctypes array exists, the bytearray under it cannot be resized, so it stays put.
    memory = (ctypes.c_char * 16).from_buffer(bytearray(16))
    token = id(memory)
    first, second = Handle(), Handle()
    check(tb.TB_NewStorage(memory, len(memory), deallocator, token, 0, byref(first)))
    loans[token] = memory
    check(tb.TB_Retain(first, byref(second)))
    check(tb.TB_Release(first))
    expect(tb.TB_StorageData(second) == ctypes.addressof(memory), "no copy")
    expect(returned == [], "the loan to last while it has an owner")
    check(tb.TB_Release(second))
    expect(returned == [token] and not loans, "the memory back once")


def read_a_file(path: str) -> None:
    values = view(open_tensor(path)).cast("f")
    expect(list(values) == [7, 8, 9, 10], "7, 8, 9, 10")
    stats = MemoryStats(struct_size=ctypes.sizeof(MemoryStats))
    check(tb.TB_GetMemoryStats(byref(stats)))
    expect(stats.mapped_bytes > 0 and stats.allocated_bytes == 0, "a mapping and no copy")


def release_twice(path: str) -> None:
    tensor = open_tensor(path)
    check(tb.TB_Release(tensor))
    error = TensorbufError(tb.TB_Release(tensor))
    expect(error.code == TB_CODE_INVALID_ARGUMENT, "an invalid argument")
    expect("released" in str(error), "the reason")


def forget_a_handle(path: str) -> None:
    cycle: list[object] = [view(open_tensor(path))]
    cycle.append(cycle)  # Now only the collector can free it.
    expect(tb.TB_LiveHandleCount() == 1, "one live handle")
    del cycle
    gc.collect()


if __name__ == "__main__":
    make_and_free_a_buffer()
    lend_memory()
    read_a_file(sys.argv[2])
    release_twice(sys.argv[2])
    forget_a_handle(sys.argv[2])
    expect(tb.TB_LiveHandleCount() == 0, "no live handle")
    print("Python: ok")
