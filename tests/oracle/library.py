"""The C API through plain ctypes, so that no binding stands between it and the oracles."""

import ctypes
import re
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_size_t, c_uint32, c_void_p
from ctypes import c_uint64 as c_handle
from pathlib import Path

import numpy as np
from numpy.lib.array_utils import byte_bounds
from reference import bits_of, pack, unpack

ROOT = Path(__file__).resolve().parents[2]
PATH = ROOT / "build/lib/libtensorbuf.so"
HEADERS = "".join(path.read_text() for path in (ROOT / "include/tensorbuf").glob("*.h"))


def constant(name):
    return int(re.search(rf"\bTB_{name} = (\w+)", HEADERS)[1], 0)


DATA_LOSS = constant("CODE_DATA_LOSS")
FAILED_PRECONDITION = constant("CODE_FAILED_PRECONDITION")
INVALID_ARGUMENT = constant("CODE_INVALID_ARGUMENT")
NOT_FOUND = constant("CODE_NOT_FOUND")
OUT_OF_RANGE = constant("CODE_OUT_OF_RANGE")
RESOURCE_EXHAUSTED = constant("CODE_RESOURCE_EXHAUSTED")
UNIMPLEMENTED = constant("CODE_UNIMPLEMENTED")

MAPPED = constant("ALLOCATION_MAPPED")
READ_ONLY = constant("MEMORY_READ_ONLY")
SATURATE = constant("COPY_SATURATE")
OPEN_COPY_ON_WRITE = constant("OPEN_COPY_ON_WRITE")
OPEN_IN_MEMORY = constant("OPEN_IN_MEMORY")
OPEN_NO_COPY = constant("OPEN_NO_COPY")
SAVE_COMPRESS = constant("SAVE_COMPRESS")


class Spec(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("dtype", c_int32),
        ("rank", c_int32),
        ("dims", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("name", c_char_p),
        ("byte_offset", c_size_t),
        ("allocator", c_handle),
        ("alignment", c_size_t),
        ("flags", c_uint32),
        ("is_contiguous", c_int32),
        ("data", c_void_p),
        ("element_count", c_int64),
        ("byte_size", c_int64),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("allocation_type", c_int32),
        ("reserved", c_uint32),
    )


class Metadata(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("key", c_void_p),
        ("key_length", c_size_t),
        ("value", c_void_p),
        ("value_length", c_size_t),
        ("is_json", c_int32),
        ("reserved", c_uint32),
    )


class OpenOptions(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("flags", c_uint32),
        ("untyped_dtype", c_int32),
        ("max_header_bytes", c_int64),
        ("max_nesting", c_int64),
        ("max_tensor_count", c_int64),
        ("max_inflated_bytes", c_int64),
    )


class Buffer(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("length", c_size_t),
        ("data_deallocator", ctypes.CFUNCTYPE(None, c_void_p, c_size_t)),
    )


OUT = POINTER(c_handle)

# The arguments of the functions that return a status.
CALLS = {
    "Bitcast": (c_handle, c_int32, OUT),
    "Broadcast": (c_handle, POINTER(c_int64), c_int32, OUT),
    "CloneTensor": (c_handle, c_int32, c_uint32, OUT),
    "CopyTensor": (c_handle, c_handle, c_uint32),
    "FileMetadataAt": (c_handle, c_int64, POINTER(Metadata)),
    "FileTensorAt": (c_handle, c_int64, OUT),
    "FindTensor": (c_handle, c_char_p, OUT),
    "FromDLPack": (c_void_p, OUT),
    "FromLegacyDLPack": (c_void_p, OUT),
    "GetFileTensorSpec": (c_handle, c_int64, POINTER(Spec)),
    "GetTensorSpec": (c_handle, POINTER(Spec)),
    "Index": (c_handle, c_int32, c_int64, OUT),
    "NewStorage": (c_void_p, c_size_t, c_void_p, c_void_p, c_uint32, OUT),
    "NewTensorFromSpec": (POINTER(Spec), c_handle, OUT),
    "NewWriter": (c_char_p, c_int32, c_uint32, OUT),
    "OpenFileWithOptions": (c_char_p, POINTER(OpenOptions), OUT),
    "Release": (c_handle,),
    "Reshape": (c_handle, POINTER(c_int64), c_int32, OUT),
    "SaveFile": (c_char_p, POINTER(c_handle), c_size_t, c_uint32),
    "Slice": (c_handle, c_int32, c_int64, c_int64, c_int64, OUT),
    "TensorRead": (c_handle, c_void_p, c_size_t),
    "TensorWrite": (c_handle, c_void_p, c_size_t),
    "ToDLPack": (c_handle, POINTER(c_void_p)),
    "ToLegacyDLPack": (c_handle, POINTER(c_void_p)),
    "Transpose": (c_handle, POINTER(c_int32), c_int32, OUT),
    "WriterAddMetadata": (c_handle, c_char_p, c_char_p),
    "WriterCommit": (c_handle, POINTER(Buffer)),
    "WriterDeclareTensor": (c_handle, c_char_p, c_int32, POINTER(c_int64), c_int32),
    "WriterWriteTensor": (c_handle, c_char_p, c_handle, c_uint32),
}

# The result, then the arguments.
GETTERS = {
    "FileMetadataCount": (c_int64, c_handle),
    "FileTensorCount": (c_int64, c_handle),
    "FileTensorName": (c_char_p, c_handle, c_int64),
    "GetCode": (c_int32, c_int32),
    "LiveHandleCount": (c_int64,),
    "Message": (c_char_p, c_int32, c_char_p, c_size_t),
    "TensorByteSize": (c_int64, c_handle),
    "TypeAt": (c_int32, c_int32),
    "TypeFromName": (c_int32, c_char_p),
    "TypeName": (c_char_p, c_int32),
}


class Error(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def c_array(values, item=c_int64):
    return (item * len(values))(*values)


def address(array):
    return array.__array_interface__["data"][0]


class Library:
    """Has each function above as an attribute, and keeps the handles that it makes."""

    def __init__(self, path):
        self._handles = []
        self._arrays = []
        dll = ctypes.CDLL(str(path))
        for name, arguments in CALLS.items():
            function = dll["TB_" + name]
            function.argtypes, function.errcheck = arguments, self._check
            setattr(self, name, function)
        for name, (result, *arguments) in GETTERS.items():
            function = dll["TB_" + name]
            function.restype, function.argtypes = result, arguments
            setattr(self, name, function)

    def _check(self, status, *_):
        if status != 0:
            text = ctypes.create_string_buffer(1024)
            raise Error(self.GetCode(status), self.Message(status, text, len(text)).decode())

    def make(self, function, *arguments):
        handle = c_handle()
        function(*arguments, byref(handle))
        self._handles.append(handle.value)
        return handle.value

    def release_all(self):
        while self._handles:
            self.Release(self._handles.pop())
        self._arrays.clear()

    def type_id(self, dtype):
        return self.TypeFromName(np.dtype(dtype).name.encode())

    def tensor_over(self, array, dtype, shape, strides=None):
        """A tensor that borrows the array's memory and starts at its first element."""
        self._arrays.append(array)
        low, high = byte_bounds(array) if array.size else (address(array),) * 2
        flags = 0 if array.flags.writeable else READ_ONLY
        storage = self.make(self.NewStorage, low, high - low, None, None, flags)
        spec = Spec(ctypes.sizeof(Spec), self.type_id(dtype), len(shape), c_array(shape))
        spec.byte_offset = address(array) - low
        if strides is not None:
            spec.strides = c_array(strides)
        return self.make(self.NewTensorFromSpec, byref(spec), storage)

    def wrap(self, array):
        """The array as a tensor: its own memory, or a packed copy for a 4- or 2-bit type."""
        if bits_of(array.dtype) < 8:
            return self.tensor_over(pack(array), array.dtype, array.shape)
        strides = [stride // array.itemsize for stride in array.strides]
        return self.tensor_over(array, array.dtype, array.shape, strides)

    def spec(self, tensor):
        spec = Spec(ctypes.sizeof(Spec))
        self.GetTensorSpec(tensor, byref(spec))
        return spec

    def array(self, tensor):
        """What the tensor's spec describes, read by NumPy in place unless it must be unpacked."""
        spec = self.spec(tensor)
        dtype = np.dtype(self.TypeName(spec.dtype).decode())
        shape = tuple(spec.dims[: spec.rank])
        if bits_of(dtype) < 8:
            return unpack(self.bytes(tensor), dtype, shape)

        class Memory:
            __array_interface__ = {  # noqa: RUF012
                "version": 3,
                "data": (spec.data, bool(spec.flags & READ_ONLY)),
                "typestr": f"|V{dtype.itemsize}",
                "shape": shape,
                "strides": tuple(stride * dtype.itemsize for stride in spec.strides[: spec.rank]),
            }

        return np.asarray(Memory()).view(dtype)

    def bytes(self, tensor):
        """The memory of a contiguous tensor."""
        data = ctypes.string_at(self.spec(tensor).data, self.TensorByteSize(tensor))
        return np.frombuffer(data, np.uint8)

    def clone(self, tensor, dtype, saturate=False):
        return self.make(self.CloneTensor, tensor, self.type_id(dtype), SATURATE * saturate)

    def convert(self, array, dtype, saturate=False):
        return self.array(self.clone(self.wrap(array), dtype, saturate))
