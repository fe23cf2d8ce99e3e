"""Calls the library through cffi, declared by nothing but tensorbuf.cdef: LIBRARY CDEF."""

import sys
from pathlib import Path

import cffi

ffi = cffi.FFI()
ffi.cdef(Path(sys.argv[2]).read_text())
tb = ffi.dlopen(sys.argv[1])

assert tb.TB_Version() == tb.TB_VERSION
tensor = ffi.new("TB_Tensor*")
assert tb.TB_AllocateTensor(tb.TB_FLOAT32, [2, 3], 2, tensor) == 0
spec = ffi.new("TB_TensorSpec*", {"struct_size": ffi.sizeof("TB_TensorSpec")})
assert tb.TB_GetTensorSpec(tensor[0], spec) == 0
assert (list(spec.strides[0:2]), spec.byte_size) == ([3, 1], 24)
assert tb.TB_Release(tensor[0]) == 0

# Looking a name up resolves it, so this fails if anything is declared but not exported.
for name in dir(tb):
    getattr(tb, name)
