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
TB_CODE_UNIMPLEMENTED = 12
TB_MESSAGE_CAPACITY = 1024

SIGNATURES: dict[str, list[Any]] = {
    "TB_GetCode": [c_int32, c_int32],
    "TB_Message": [c_char_p, c_int32, c_char_p, c_size_t],
    "TB_Release": [c_int32, Handle],
    "TB_LiveHandleCount": [c_int64],
    "TB_OpenFile": [c_int32, c_char_p, c_uint32, POINTER(Handle)],
    "TB_FileTensorCount": [c_int64, Handle],
    "TB_FileTensorAt": [c_int32, Handle, c_int64, POINTER(Handle)],
    "TB_TensorName": [c_char_p, Handle],
    "TB_TensorType": [c_int32, Handle],
    "TB_TypeName": [c_char_p, c_int32],
    "TB_TypeBits": [c_int32, c_int32],
    "TB_NumDims": [c_int32, Handle],
    "TB_Dim": [c_int64, Handle, c_int32],
    "TB_TensorByteSize": [c_int64, Handle],
    "TB_TensorData": [c_void_p, Handle],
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

    def __init__(self, tensor: Handle) -> None:
        weakref.finalize(self, tb.TB_Release, tensor)
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (tb.TB_TensorByteSize(tensor),),
            "data": (tb.TB_TensorData(tensor), True),  # True is read-only.
        }


def to_array(tensor: Handle) -> NDArray[Any]:
    """Takes the handle. Types under a byte stay packed, since NumPy has no such layout."""
    data = np.asarray(TensorBytes(tensor))
    dtype = tb.TB_TensorType(tensor)
    if tb.TB_TypeBits(dtype) < 8:
        return data
    shape = [tb.TB_Dim(tensor, axis) for axis in range(tb.TB_NumDims(tensor))]
    return np.ndarray(shape, tb.TB_TypeName(dtype).decode(), buffer=data)


def read_arrays(path: str) -> dict[str, NDArray[Any]]:
    file = Handle()
    check(tb.TB_OpenFile(os.fsencode(path), 0, byref(file)))
    arrays = {}
    for index in range(tb.TB_FileTensorCount(file)):
        tensor = Handle()
        status = tb.TB_FileTensorAt(file, index, byref(tensor))
        if tb.TB_GetCode(status) != TB_CODE_UNIMPLEMENTED:
            check(status)
            arrays[tb.TB_TensorName(tensor).decode()] = to_array(tensor)
    check(tb.TB_Release(file))
    return arrays


def mapped_addresses(path: str) -> range:
    """Where the kernel says that the file is mapped in this process."""
    name = os.fsencode(os.path.realpath(path)).replace(b"\n", rb"\012")
    for line in Path("/proc/self/maps").read_bytes().split(b"\n"):
        if line.endswith(b" " + name):
            start, end = line.split()[0].split(b"-")
            return range(int(start, 16), int(end, 16))
    return range(0)


def show(arrays: dict[str, NDArray[Any]], mapping: range) -> None:
    if mapping:
        print(f"opened and closed the file; its tensors keep it mapped at {mapping.start:#x}")
    for name, array in list(arrays.items())[:SHOWN_TENSORS]:
        label = repr(name[:SHOWN_NAME_LENGTH]) + "..." * (len(name) > SHOWN_NAME_LENGTH)
        values = " ".join(str(value) for value in array.flat[:3]) + " ..." * (array.size > 3)
        print(f"  {array.ctypes.data:#x} {label} {array.dtype}{list(array.shape)}: {values}")
    if len(arrays) > SHOWN_TENSORS:
        print(f"  ... and {len(arrays) - SHOWN_TENSORS} more")
    shared = sum(array.size == 0 or array.ctypes.data in mapping for array in arrays.values())
    print(f"  {shared} of {len(arrays)} arrays read the mapping itself, with no copy")
    if shared != len(arrays):
        sys.exit("demo: an array was copied")


def main(path: str) -> None:
    arrays = read_arrays(path)
    show(arrays, mapped_addresses(path))
    arrays.clear()
    if tb.TB_LiveHandleCount() or mapped_addresses(path):
        sys.exit("demo: something is still live")
    print("dropped the arrays: no handle is live, and the file is unmapped")


if __name__ == "__main__":
    main(sys.argv[2])
