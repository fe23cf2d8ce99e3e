"""Small float32 tensors, whose newest bytes are on either side, and fences for them."""

import ctypes

import numpy as np
from devices import NEW_BUFFER
from library import address

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)

FenceCallback = ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_void_p)


def on_host(tb, device, values=VALUES):
    tensor = tb.wrap(values.copy())
    tb.BindDelegate(tensor, device.delegate, NEW_BUFFER)
    return tensor


def on_device(tb, device, values=VALUES, **options):
    return tb.tensor(values.dtype, values.shape, device.adopt(values, **options))


def fresh(tb, device, shape=VALUES.shape):
    size = 4 * int(np.prod(shape))
    storage = tb.make(tb.NewDelegateStorage, device.delegate, NEW_BUFFER, size, 0, 0)
    return tb.tensor(np.float32, shape, storage)


def read(tb, tensor):
    values = np.empty(tb.shape(tensor), np.float32)
    tb.TensorRead(tensor, address(values), values.nbytes)
    return values


def write(tb, tensor, values):
    tb.TensorWrite(tensor, values.tobytes(), values.nbytes)


def row(tb, tensor, index):
    return tb.make(tb.Index, tensor, 0, index)


def new_fence(tb):
    """The signal and the fence."""
    made = ctypes.c_uint64(), ctypes.c_uint64()
    tb.NewFence(*made)
    kept = [tb.make(tb.Retain, handle) for handle in made]
    for handle in made:
        tb.Release(handle)
    return kept
