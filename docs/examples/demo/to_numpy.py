"""Gives a file's tensors to NumPy with no copy, by plain ctypes: to_numpy.py LIBRARY FILE."""

import ctypes
import os
import sys
import weakref
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from ctypes import c_uint64 as Handle
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401 (teaches NumPy "bfloat16" and the 8-bit floats)
import numpy as np
from numpy.typing import NDArray

SHOWN_TENSORS = 4
SHOWN_NAME_LENGTH = 60
TB_ALLOCATION_MAPPED = 1
TB_CODE_UNIMPLEMENTED = 12
TB_MESSAGE_CAPACITY = 1024


class TensorSpec(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("dims", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("name", c_char_p),
        ("byte_offset", c_size_t),
        ("allocator", Handle),
        ("alignment", c_size_t),
        ("flags", c_uint32),
        ("is_contiguous", c_int32),
        ("data", c_void_p),
        ("element_count", c_int64),
        ("byte_size", c_int64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("allocation_type", c_int32),
    )


SIGNATURES: dict[str, list[Any]] = {
    "TB_GetCode": [c_int32, c_int32],
    "TB_Message": [c_char_p, c_int32, c_char_p, c_size_t],
    "TB_Release": [c_int32, Handle],
    "TB_LiveHandleCount": [c_int64],
    "TB_OpenFile": [c_int32, c_char_p, c_uint32, POINTER(Handle)],
    "TB_FileTensorCount": [c_int64, Handle],
    "TB_FileTensorAt": [c_int32, Handle, c_int64, POINTER(Handle)],
    "TB_GetTensorSpec": [c_int32, Handle, POINTER(TensorSpec)],
    "TB_TypeName": [c_char_p, c_int32],
    "TB_TypeBits": [c_int32, c_int32],
    "TB_TypeBlockLength": [c_int32, c_int32],
}

tb = ctypes.CDLL(sys.argv[1])
for function, (result, *parameters) in SIGNATURES.items():
    getattr(tb, function).restype = result
    getattr(tb, function).argtypes = parameters


def check(status: int) -> None:
    if status:
        message = ctypes.create_string_buffer(TB_MESSAGE_CAPACITY)
        sys.exit(f"demo: {tb.TB_Message(status, message, len(message)).decode(errors='replace')}")


class TensorBytes:
    """Owns a tensor's handle. NumPy keeps this object for as long as an array uses the bytes."""

    def __init__(self, tensor: Handle, spec: TensorSpec) -> None:
        weakref.finalize(self, tb.TB_Release, tensor)
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (spec.byte_size,),
            "data": (spec.data, True),  # True is read-only.
        }


def to_array(tensor: Handle, spec: TensorSpec) -> NDArray[Any]:
    """Takes the handle. Packed types stay as bytes, since NumPy has no such layout."""
    data = np.asarray(TensorBytes(tensor, spec))
    size = tb.TB_TypeBits(spec.dtype) // 8
    if size == 0 or tb.TB_TypeBlockLength(spec.dtype) > 1:
        return data
    strides = [stride * size for stride in spec.strides[: spec.rank]]
    dtype = tb.TB_TypeName(spec.dtype).decode()
    return np.ndarray(spec.dims[: spec.rank], dtype, buffer=data, strides=strides)


def read_arrays(path: str) -> tuple[dict[str, NDArray[Any]], int]:
    """The arrays, and how many the library copied, as it does those of an npy or npz file."""
    file = Handle()
    check(tb.TB_OpenFile(os.fsencode(path), 0, byref(file)))
    arrays, copied = {}, 0
    for index in range(tb.TB_FileTensorCount(file)):
        tensor, spec = Handle(), TensorSpec(ctypes.sizeof(TensorSpec))
        status = tb.TB_FileTensorAt(file, index, byref(tensor))
        if tb.TB_GetCode(status) == TB_CODE_UNIMPLEMENTED:
            continue
        check(status or tb.TB_GetTensorSpec(tensor, byref(spec)))
        arrays[spec.name.decode(errors="backslashreplace")] = to_array(tensor, spec)
        copied += spec.allocation_type != TB_ALLOCATION_MAPPED and spec.byte_size > 0
    check(tb.TB_Release(file))
    return arrays, copied


def file_mappings() -> set[range]:
    """Where the kernel says that files are mapped in this process."""
    mappings: set[range] = set()
    if sys.platform == "win32":
        region, mapped = (c_size_t * 6)(), 0x40000  # MEMORY_BASIC_INFORMATION, and MEM_MAPPED
        while ctypes.windll.kernel32.VirtualQuery(c_void_p(region[0] + region[3]), region, 48):
            if region[5] & mapped:
                mappings.add(range(region[0], region[0] + region[3]))
        return mappings
    for line in Path("/proc/self/maps").read_bytes().splitlines():
        addresses, _mode, _offset, _device, inode = line.split()[:5]
        if inode != b"0":
            mappings.add(range(*(int(address, 16) for address in addresses.split(b"-"))))
    return mappings


def show(arrays: dict[str, NDArray[Any]], copied: int, mappings: set[range]) -> None:
    if mappings:
        start = min(mapping.start for mapping in mappings)
        print(f"opened and closed the file; its tensors keep it mapped at {start:#x}")
    for name, array in list(arrays.items())[:SHOWN_TENSORS]:
        label = repr(name[:SHOWN_NAME_LENGTH]) + "..." * (len(name) > SHOWN_NAME_LENGTH)
        values = " ".join(str(value) for value in array.flat[:3]) + " ..." * (array.size > 3)
        print(f"  {array.ctypes.data:#x} {label} {array.dtype}{list(array.shape)}: {values}")
    if len(arrays) > SHOWN_TENSORS:
        print(f"  ... and {len(arrays) - SHOWN_TENSORS} more")
    shared = sum(
        array.size == 0 or any(array.ctypes.data in mapping for mapping in mappings)
        for array in arrays.values()
    )
    print(f"  {shared} of {len(arrays)} arrays read the mapping itself, with no copy")
    if copied:
        print(f"  {copied} were copied, being big-endian or from an npy or npz file")
    if shared + copied != len(arrays):
        sys.exit("demo: an array was copied for no reason")


def main(path: str) -> None:
    others = file_mappings()
    arrays, copied = read_arrays(path)
    mappings = file_mappings() - others
    show(arrays, copied, mappings)
    arrays.clear()
    if tb.TB_LiveHandleCount() or mappings & file_mappings():
        sys.exit("demo: something is still live")
    print("dropped the arrays: no handle is live, and the file is unmapped")


if __name__ == "__main__":
    main(sys.argv[2])
