"""A job in NumPy, PyTorch and oneDNN, each into the job's own target."""

import os
import warnings
from functools import partial

import numpy as np
from library import address, element_strides, ffi
from with_numpy import channels_last, in_turn, numpy_calls

# An idle OpenMP worker would otherwise spin on the core that the next contestant needs.
os.environ["OMP_WAIT_POLICY"] = "passive"
import torch

warnings.filterwarnings("ignore", ".*quantized tensor creation functions.*")
ffi.cdef("""
    typedef struct { const char* dtype; void* data; const int64_t* strides; } Array;
    void* new_reorder(const int64_t*, int32_t, const Array*, const Array*, float*, int64_t);
    int32_t run_reorder(const void*);
    void delete_reorder(void*);
""")


def to_torch(array):
    bits = torch.from_numpy(array.view(f"u{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))


def quantized_view(array, steps):
    scales = torch.from_numpy(steps.ravel().astype(np.float64))
    if steps.size == 1:
        tensor = torch._empty_affine_quantized(
            0, scale=scales.item(), zero_point=0, dtype=torch.qint8
        )
    else:
        zeros = torch.zeros(steps.size, dtype=torch.int64)
        tensor = torch._empty_per_channel_affine_quantized(
            array.shape, scales=scales, zero_points=zeros, axis=0, dtype=torch.qint8
        )
    return tensor.set_(to_torch(array).untyped_storage(), 0, array.shape, element_strides(array))


def torch_calls(job):
    source, target = to_torch(job.source), to_torch(job.target)
    copy = partial(target.copy_, source)
    if job.scales is not None:
        scales, biases = to_torch(job.scales), to_torch(job.biases)
        yield in_turn(copy, partial(target.mul_, scales), partial(target.add_, biases))
        yield in_turn(copy, partial(torch.addcmul, biases, target, scales, out=target))
    elif target.dtype == torch.int8:
        yield partial(quantized_view(job.target, job.steps).copy_, source)
    elif source.dtype == torch.int8:
        yield in_turn(copy, partial(target.mul_, to_torch(job.steps)))
    else:
        yield copy
        if channels_last(job):
            yield partial(torch.stack, source.unbind(-1), -1, out=target)
            yield in_turn(*(partial(target[..., c].copy_, source[..., c]) for c in range(3)))


class Peers:
    def __init__(self, programs):
        self.onednn = ffi.dlopen(str(programs / "libreorder.so"))

    def onednn_calls(self, stack, job):
        if job.scales is not None:  # A reorder cannot add a float.
            return
        held = []  # cffi frees what only a C struct points to.

        def describe(array):
            dtype = ffi.new("char[]", array.dtype.name.encode())
            strides = ffi.new("int64_t[]", element_strides(array))
            held.extend((dtype, strides))
            return ffi.new("Array*", (dtype, address(array), strides))

        steps = np.float32([]) if job.steps is None else job.steps
        arrays = describe(job.target), describe(job.source)
        reorder = self.onednn.new_reorder(
            job.target.shape, job.target.ndim, *arrays, address(steps, "float"), steps.size
        )
        if reorder:
            stack.callback(self.onednn.delete_reorder, reorder)
            yield partial(self.onednn.run_reorder, reorder)

    def calls(self, stack, job, threads):
        """(peer, call) for each way to do the job."""
        torch.set_num_threads(threads)  # oneDNN follows, since they share an OpenMP runtime.
        yield from (("NumPy", call) for call in numpy_calls(job))
        yield from (("PyTorch", call) for call in torch_calls(job))
        yield from (("oneDNN", call) for call in self.onednn_calls(stack, job))
