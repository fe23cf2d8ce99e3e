import gc
import os
import runpy
import struct
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
import tensorbuf as tb

HERE = Path(__file__).parent


def live():
    gc.collect()
    stats = tb.memory_stats()
    return stats.live_handles, stats.live_storages


@pytest.fixture(scope="session", autouse=True)
def quick_collections():
    """Keeps the imported modules out of the collections that follow each test."""
    gc.freeze()


@pytest.fixture(autouse=True)
def nothing_leaks():
    before = live()
    yield
    assert live() == before, tb.live_handles()


@pytest.fixture(scope="session")
def run_python():
    """Runs a script in a new interpreter, which must end cleanly, and gives what it printed."""

    def run(script, *args, python=sys.executable, **options):
        command = [python, "-c", textwrap.dedent(script), *map(str, args)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def gguf():
    """Makes a GGUF file's bytes. A tensor is (name, ggml type, shape, bytes), and a metadata entry
    is (key, GGUF's number for the value's type, the value's bytes)."""

    def text(name):
        return struct.pack("<Q", len(name)) + name

    def padded(data):
        return data + bytes(-len(data) % 32)

    def make(tensors=(), metadata=()):
        header, body = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(metadata)), b""
        for key, kind, value in metadata:
            header += text(key) + struct.pack("<I", kind) + value
        for name, kind, shape, data in tensors:
            rank = len(shape)
            header += text(name) + struct.pack(f"<I{rank}QIQ", rank, *shape[::-1], kind, len(body))
            body += padded(data)
        return padded(header) + body

    return make


@pytest.fixture(scope="session")
def compile_library(tmp_path_factory):
    """Builds a shared library from a C file of this folder, against the package's headers."""

    def build(source, *options, name="library.so"):
        library = tmp_path_factory.mktemp("c") / name
        flags = ["-shared", "-fPIC", "-pthread", "-Wall", "-Wextra", "-Werror"]
        command = [
            os.environ.get("CC", "cc"),
            *flags,
            f"-I{tb.get_include()}",
            HERE / source,
            *options,
            "-o",
            library,
        ]
        subprocess.run(command, check=True)
        return library

    return build


@pytest.fixture(scope="session")
def plugin(compile_library):
    """The path of plugin.c, linked to libtensorbuf.so.1 by name, with no path to find it on."""
    return compile_library("plugin.c", tb.library_path())


@pytest.fixture(scope="session")
def models():
    """What builds .tflite files."""
    return SimpleNamespace(**runpy.run_path(HERE.parents[2] / "tests/oracle/tflite_models.py"))


@pytest.fixture(scope="session")
def pytorch_files():
    """What builds PyTorch's files."""
    return SimpleNamespace(**runpy.run_path(HERE.parents[2] / "tests/oracle/pytorch_files.py"))


@pytest.fixture
def tflite_model(tmp_path, models):
    """The path of a model with a tensor of each kind, and names that repeat or are empty."""
    int8 = {"shape": [2, 2], "type": models.INT8}
    per_channel = {"scale": [0.5, 2], "zero_point": [1, 0], "quantized_dimension": 1}
    levels = [models.dense(2), models.csr([0, 0, 1], [1])]
    sparsity = {"traversal_order": [0, 1], "dim_metadata": levels}
    data = models.of_tensors(
        {**int8, "name": "w", "data": bytes([1, 2, 3, 4]), "quantization": per_channel},
        {**int8, "name": "w", "data": bytes([7]), "sparsity": sparsity},
        {**int8, "name": "w#1", "data": bytes([5, 6, 7, 8])},
        {"shape": [1, 3], "type": models.FLOAT32, "shape_signature": [-1, 3], "is_variable": 1},
        {"shape": [1], "type": models.RESOURCE},
    )
    (tmp_path / "a.tflite").write_bytes(data)
    return tmp_path / "a.tflite"
