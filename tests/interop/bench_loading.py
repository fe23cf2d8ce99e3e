"""Loading GPT-2, against ztensor, safetensors and torch.load: bench_loading.py FOLDER."""

import gc
import os
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import tensorbuf as tb
import torch
import ztensor
import ztensor.numpy
from huggingface_hub import hf_hub_download

ROUNDS = 7
FLOATS_IN_A_PAGE = 1024


def touch(arrays):
    """Reads one value from every page."""
    return sum(
        float(np.asarray(array).ravel("K")[::FLOATS_IN_A_PAGE].sum()) for array in arrays.values()
    )


def ours(**options):
    def load(path):
        with tb.open(path, **options) as file:
            return touch({name: file[name].numpy() for name in file})

    return load


def list_ours(path):
    with tb.open(path) as file:
        return sum(len(file.info(name).shape) for name in file)


def list_ztensor(path):
    with ztensor.open(str(path)) as file:
        return sum(len(file[name].shape) for name in file)


def by_ztensor(copy):
    return lambda path: touch(ztensor.numpy.load_file(str(path), copy=copy))


def by_torch(use=touch, **options):
    return lambda path: use(torch.load(path, weights_only=True, **options))


def ranks(tensors):
    return sum(tensor.ndim for tensor in tensors.values())


JOBS = {
    "list .pt": {
        "tensorbuf": list_ours,
        "ztensor": list_ztensor,
        "torch.load": by_torch(ranks),
        "torch.load, mapped": by_torch(ranks, mmap=True),
    },
    "map .safetensors": {
        "tensorbuf": ours(),
        "ztensor": by_ztensor(False),
        "safetensors": lambda path: touch(safetensors.torch.load_file(path)),
    },
    "read .safetensors": {
        "tensorbuf": ours(in_memory=True),
        "ztensor": by_ztensor(True),
        "safetensors": lambda path: touch(safetensors.numpy.load_file(path)),
    },
    "map .pt": {
        "tensorbuf": ours(allow_copy=False),
        "ztensor": by_ztensor(False),
        "torch.load": by_torch(mmap=True),
    },
    "read .pt": {"tensorbuf": ours(), "ztensor": by_ztensor(True), "torch.load": by_torch()},
}


def run_once(load, path, is_cold):
    gc.collect()
    with path.open("rb", buffering=0) as file:
        if is_cold:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        else:
            while file.read(1 << 20):
                pass
    start = time.perf_counter()
    answer = load(path)
    return time.perf_counter() - start, answer


def compare(what, loads, path, is_cold):
    rounds = [[run_once(load, path, is_cold) for load in loads.values()] for _ in range(ROUNDS)]
    if not np.allclose([answer for _, answer in rounds[0]], rounds[0][0][1]):
        sys.exit(f"{what}: the answers differ")
    mine, *others = (
        statistics.median(seconds for seconds, _ in runs) for runs in zip(*rounds, strict=True)
    )
    ratios = ", ".join(
        f"{peer} {theirs / mine:.2f}" for peer, theirs in zip([*loads][1:], others, strict=True)
    )
    print(f"{what + (', cold' if is_cold else ', warm'):24} {mine * 1000:8.2f} ms   {ratios}")


def main(parent):
    print(f"Our median time of {ROUNDS}, and each peer's over ours. Cold is out of the page cache.")
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        paths = {suffix: Path(folder, "gpt2" + suffix) for suffix in (".safetensors", ".pt")}
        shutil.copyfile(
            hf_hub_download("openai-community/gpt2", "model.safetensors"), paths[".safetensors"]
        )
        torch.save(safetensors.torch.load_file(paths[".safetensors"]), paths[".pt"])
        os.sync()
        gc.freeze()
        for what, loads in JOBS.items():
            for is_cold in False, True:
                compare(what, loads, paths[what.split()[1]], is_cold)


if __name__ == "__main__":
    main(sys.argv[1])
