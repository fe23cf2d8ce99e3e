"""Passes a tensor to tvm-ffi and back."""

import tensorbuf as tb
import tvm_ffi

tensor = tb.zeros((2, 3), "bfloat16")
theirs = tvm_ffi.from_dlpack(tensor, require_alignment=64)
print(theirs.dtype, theirs.data_ptr() == tensor.address)  # bfloat16 True

back = tb.asarray(theirs)
print(back.address == tensor.address)  # True
