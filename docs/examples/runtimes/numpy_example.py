"""Shares arrays with NumPy, bfloat16 included."""

import numpy as np
import tensorbuf as tb

array = np.arange(6).reshape(2, 3)
with tb.asarray(array.T) as tensor:
    tensor[2, 1] = 50
print(array.tolist())  # [[0, 1, 2], [3, 4, 50]]

with tb.zeros((2, 3), "bfloat16") as tensor:
    halves = tensor.numpy()  # Stays valid after the tensor is closed.
    print(halves.dtype, halves.ctypes.data == tensor.address)  # bfloat16 True
