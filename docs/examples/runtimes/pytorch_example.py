"""Takes a bfloat16 tensor from PyTorch to NumPy and back at one address."""

import tensorbuf as tb
import torch

original = torch.ones((2, 3), dtype=torch.bfloat16)
array = tb.asarray(original).numpy()
back = torch.from_dlpack(tb.asarray(array))

print(array.dtype, back.dtype)  # bfloat16 torch.bfloat16
print(original.data_ptr() == array.ctypes.data == back.data_ptr())  # True
