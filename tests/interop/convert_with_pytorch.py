"""What people run without tensorbuf: convert_with_pytorch.py IN OUT."""

import sys

import torch
from safetensors import safe_open
from safetensors.torch import save_file


def to_bfloat16(source, target):
    with safe_open(source, "pt") as file:
        names, metadata = file.keys(), file.metadata()
        tensors = {name: file.get_tensor(name) for name in names}
    halves = {n: t.to(torch.bfloat16) if t.is_floating_point() else t for n, t in tensors.items()}
    save_file(halves, target, metadata)


if __name__ == "__main__":
    to_bfloat16(*sys.argv[1:])
