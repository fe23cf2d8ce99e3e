"""Writes the demo's sample, a tiny model in the safetensors format: make_sample.py PATH."""

import json
import math
import struct
import sys
from pathlib import Path

# Name, safetensors type, struct code and shape, widest type first so that each one is aligned.
TENSORS = [
    ("position_ids", "I64", "q", [1, 16]),
    ("embedding.weight", "F32", "f", [1000, 64]),
    ("dense.weight", "F32", "f", [64, 64]),
    ("dense.bias", "F16", "e", [64]),
]


def main(path: str) -> None:
    header = {}
    data = b""
    for seed, (name, dtype, code, shape) in enumerate(TENSORS):
        count = math.prod(shape)
        values = [i if dtype == "I64" else math.sin(seed + i) for i in range(count)]
        start = len(data)
        data += struct.pack(f"<{count}{code}", *values)
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [start, len(data)]}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)


if __name__ == "__main__":
    main(sys.argv[1])
