"""The C API through cffi, which also calls memcpy and oneDNN, so all three pay the same for it."""

import functools
from pathlib import Path

import cffi

CDEF = Path(__file__).resolve().parents[2] / "include/tensorbuf/tensorbuf.cdef"
ffi = cffi.FFI()
ffi.cdef("void* memcpy(void*, const void*, size_t); void* memset(void*, int, size_t);")
libc = ffi.dlopen(None)


def address(array, c_type="void"):
    return ffi.cast(f"{c_type}*", array.ctypes.data)


def element_strides(array):
    return [stride // array.itemsize for stride in array.strides]


class Library:
    def __init__(self, build):
        ffi.cdef(CDEF.read_text())
        self.path = build / "lib/libtensorbuf.so"
        self.c = ffi.dlopen(str(self.path))

    def check(self, status):
        if status:
            text = ffi.new("char[]", self.c.TB_MESSAGE_CAPACITY)
            raise RuntimeError(ffi.string(self.c.TB_Message(status, text, len(text))).decode())

    def make(self, stack, function, *arguments):
        """The handle that `function` gives, which the ExitStack releases."""
        out = ffi.new("TB_Handle*")
        self.check(function(*arguments, out))
        stack.callback(self.c.TB_Release, out[0])
        return out[0]

    def wrap(self, stack, array, steps):
        """A tensor over an array with no gaps. If int8, it is quantized by `steps` along axis 0."""
        c, make = self.c, functools.partial(self.make, stack)
        storage = make(c.TB_NewStorage, address(array), array.nbytes, ffi.NULL, ffi.NULL, 0)
        dims = ffi.new("int64_t[]", array.shape)
        strides = ffi.new("int64_t[]", element_strides(array))
        dtype = getattr(c, f"TB_{array.dtype.name.upper()}")
        spec = new_struct("TB_TensorSpec", dtype=dtype, rank=array.ndim, dims=dims, strides=strides)
        tensor = make(c.TB_NewTensorFromSpec, spec, storage)
        if array.dtype != "int8":
            return tensor
        quantization = new_struct(
            "TB_Quantization", scales=address(steps, "float"), count=steps.size
        )
        return make(c.TB_WithQuantization, tensor, quantization)

    def copier(self, stack, job, threads):
        """A call that does the job and returns its status."""
        self.check(self.c.TB_SetMaxThreads(threads))
        target = self.wrap(stack, job.target, job.steps)
        source = self.wrap(stack, job.source, job.steps)
        if job.scales is None:
            return functools.partial(self.c.TB_CopyTensor, target, source, 0)
        scales, biases = address(job.scales, "float"), address(job.biases, "float")
        options = new_struct("TB_CopyOptions", scales=scales, biases=biases, count=job.scales.size)
        return functools.partial(self.c.TB_CopyTensorWithOptions, target, source, options)


def new_struct(name, **fields):
    return ffi.new(f"{name}*", {"struct_size": ffi.sizeof(name), **fields})
