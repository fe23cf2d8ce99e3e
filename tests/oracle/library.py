"""The C API through plain ctypes, so that no binding stands between it and the oracles."""

import ctypes
import os
from ctypes import byref, c_char_p, c_float, c_int32, c_int64, c_size_t
from ctypes import c_uint64 as c_handle

import numpy as np
from headers import ROOT, c_type, constant, functions, signature
from numpy.lib.array_utils import byte_bounds
from reference import bits_of, pack, unpack

PATH = os.environ.get("TENSORBUF_LIBRARY", ROOT / "build/lib/libtensorbuf.so")
FUNCTIONS = functions()

CANCELLED = constant("CODE_CANCELLED")
DATA_LOSS = constant("CODE_DATA_LOSS")
FAILED_PRECONDITION = constant("CODE_FAILED_PRECONDITION")
INTERNAL = constant("CODE_INTERNAL")
INVALID_ARGUMENT = constant("CODE_INVALID_ARGUMENT")
NOT_FOUND = constant("CODE_NOT_FOUND")
OUT_OF_RANGE = constant("CODE_OUT_OF_RANGE")
RESOURCE_EXHAUSTED = constant("CODE_RESOURCE_EXHAUSTED")
UNIMPLEMENTED = constant("CODE_UNIMPLEMENTED")

DEQUANTIZE = constant("CONVERT_DEQUANTIZE")
MAPPED = constant("ALLOCATION_MAPPED")
READ_ONLY = constant("MEMORY_READ_ONLY")
SATURATE = constant("COPY_SATURATE")
OPEN_COPY_ON_WRITE = constant("OPEN_COPY_ON_WRITE")
OPEN_IN_MEMORY = constant("OPEN_IN_MEMORY")
OPEN_NO_COPY = constant("OPEN_NO_COPY")
OPEN_VERIFY = constant("OPEN_VERIFY")
SAVE_COMPRESS = constant("SAVE_COMPRESS")

STRING = constant("STRING")
TIES_AWAY = constant("COPY_TIES_AWAY")
UNKNOWN = constant("UNKNOWN_DIM")

Buffer = c_type("TB_Buffer")
ConvertOptions = c_type("TB_ConvertOptions")
CopyOptions = c_type("TB_CopyOptions")
Metadata = c_type("TB_Metadata")
OpenOptions = c_type("TB_OpenOptions")
Quantization = c_type("TB_Quantization")
SaveOptions = c_type("TB_SaveOptions")
SparseLevel = c_type("TB_SparseLevel")
Sparsity = c_type("TB_Sparsity")
Spec = c_type("TB_TensorSpec")
StorageInfo = c_type("TB_StorageInfo")


class Error(Exception):
    def __init__(self, code, message):
        super().__init__(message)
        self.code = code


def c_array(values, item=c_int64):
    return (item * len(values))(*values)


def address(array):
    return array.__array_interface__["data"][0]


def sized(struct, *fields, **named_fields):
    """A struct with its `struct_size` set."""
    return struct(ctypes.sizeof(struct), *fields, **named_fields)


def quantization(scales, zero_points=None, axis=0, block_size=0):
    """A pointer to a TB_Quantization. The parameters are numbers, or arrays of any shape."""
    scales = np.ravel(scales).tolist()
    fields = sized(Quantization, c_array(scales, c_float), None, len(scales), block_size, axis)
    if zero_points is not None:
        fields.zero_points = c_array(np.ravel(zero_points).tolist())
    return ctypes.pointer(fields)


def dense_level(size):
    return SparseLevel(constant("SPARSE_LEVEL_DENSE"), size)


def csr_level(segments, indices, dense_size=0):
    lists = c_array(segments, c_int32), len(segments), c_array(indices, c_int32), len(indices)
    return SparseLevel(constant("SPARSE_LEVEL_CSR"), dense_size, *lists)


def sparsity(levels, traversal_order=None, block_map=()):
    """A pointer to a TB_Sparsity. By default the levels walk the axes in order."""
    order = range(len(levels)) if traversal_order is None else traversal_order
    lists = c_array(order, c_int32), c_array(block_map, c_int32), c_array(levels, SparseLevel)
    return ctypes.pointer(sized(Sparsity, len(levels), len(block_map), *lists))


def string_arguments(strings):
    """The `strings` and `lengths` of a call, from bytes in a list or an array of objects."""
    flat = np.array(strings, object).ravel()
    return c_array(flat, c_char_p), c_array([len(string) for string in flat], c_size_t)


class Library:
    """Has each C function as an attribute, without its TB_, and keeps the handles that it makes.

    A function that returns a status raises Error instead.
    """

    def __init__(self, path):
        self._handles = []
        self._kept = []
        self._dll = ctypes.CDLL(str(path))

    def __getattr__(self, name):
        if name not in FUNCTIONS:
            raise AttributeError(name)
        function = self._dll["TB_" + name]
        function.restype, function.argtypes = signature(FUNCTIONS[name])
        if FUNCTIONS[name].result.name == "TB_Status" and name != "NewStatus":
            function.errcheck = self._check
        setattr(self, name, function)
        return function

    def _check(self, status, *_):
        if status != 0:
            text = ctypes.create_string_buffer(1024)
            raise Error(self.GetCode(status), self.Message(status, text, len(text)).decode())

    def make(self, function, *arguments):
        handle = c_handle()
        function(*arguments, byref(handle))
        return self.own(handle.value)

    def own(self, handle):
        self._handles.append(handle)
        return handle

    def keep(self, value):
        """Keeps memory or callbacks alive until the handles are released."""
        self._kept.append(value)
        return value

    def release_all(self):
        while self._handles:
            self.Release(self._handles.pop())
        self._kept.clear()

    def type_id(self, dtype):
        return self.TypeFromName(np.dtype(dtype).name.encode())

    def new_spec(self, dtype, shape, **fields):
        """`dtype` is NumPy's or a TB_* number. `strides` and `signature` are lists or None."""
        for name in ("strides", "signature"):
            if fields.get(name) is not None:
                fields[name] = c_array(fields[name])
        type_id = dtype if isinstance(dtype, int) else self.type_id(dtype)
        return sized(Spec, type_id, len(shape), c_array(shape), **fields)

    def tensor(self, dtype, shape, storage=0, **fields):
        """A tensor with these fields of a spec, in new memory unless there is a storage."""
        return self.make(self.NewTensorFromSpec, self.new_spec(dtype, shape, **fields), storage)

    def tensor_over(self, array, dtype, shape, strides=None, **fields):
        """A tensor that borrows the array's memory and starts at its first element."""
        self.keep(array)
        low, high = byte_bounds(array) if array.size else (address(array),) * 2
        flags = 0 if array.flags.writeable else READ_ONLY
        storage = self.make(self.NewStorage, low, high - low, None, None, flags)
        offset = address(array) - low
        return self.tensor(dtype, shape, storage, strides=strides, byte_offset=offset, **fields)

    def wrap(self, array, **fields):
        """The array as a tensor: its own memory, or a packed copy for a 4- or 2-bit type."""
        if bits_of(array.dtype) < 8:
            return self.tensor_over(pack(array), array.dtype, array.shape, **fields)
        strides = [stride // array.itemsize for stride in array.strides]
        return self.tensor_over(array, array.dtype, array.shape, strides, **fields)

    def sparse(self, values, shape, sparsity, **fields):
        """A sparse tensor over an array of its stored values."""
        memory = pack(values) if bits_of(values.dtype) < 8 else np.ascontiguousarray(values)
        return self.tensor_over(memory, values.dtype, shape, sparsity=sparsity, **fields)

    def string_tensor(self, strings):
        """A copy of bytes in nested lists or an array of objects."""
        shape = np.array(strings, object).shape
        arguments = c_array(shape), len(shape), *string_arguments(strings)
        return self.make(self.NewStringTensor, *arguments)

    def strings(self, tensor):
        """A string tensor's values, as an array of objects."""
        values = np.empty(self.shape(tensor), object)
        data, length = c_char_p(), c_size_t()
        for index in range(values.size):
            self.TensorStringAt(tensor, index, data, length)
            values.flat[index] = ctypes.string_at(data, length.value)
        return values

    def filled(self, function, *arguments):
        """The bytes that a function puts in its last argument, a TB_Buffer."""
        buffer = Buffer()
        function(*arguments, buffer)
        data = ctypes.string_at(buffer.data, buffer.length)
        if buffer.data_deallocator:
            buffer.data_deallocator(buffer.data, buffer.length)
        return data

    def describe(self, handle):
        text = ctypes.create_string_buffer(self.Describe(handle, None, 0) + 1)
        self.Describe(handle, text, len(text))
        return text.value.decode()

    def spec(self, tensor):
        spec = sized(Spec)
        self.GetTensorSpec(tensor, spec)
        return spec

    def shape(self, tensor):
        spec = self.spec(tensor)
        return tuple(spec.dims[: spec.rank])

    def signature(self, tensor):
        """A list, or None if every dim is fixed or the rank is unknown."""
        spec = self.spec(tensor)
        return spec.signature[: spec.rank] if spec.signature else None

    def storage_info(self, tensor):
        info = sized(StorageInfo)
        self.GetStorageInfo(self.make(self.TensorStorage, tensor), info)
        return info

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
