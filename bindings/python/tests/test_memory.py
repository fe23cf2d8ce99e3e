"""Storages, buffers, allocators, files and accounting."""

import ctypes
import json
import mmap
import os
import struct
from collections.abc import Mapping
from dataclasses import astuple, replace

import numpy as np
import pytest
import safetensors.numpy
import tensorbuf as tb

TENSORS = {"w": np.arange(6, dtype="float32").reshape(2, 3), "é": np.array([True])}


@pytest.fixture
def model(tmp_path):
    path = tmp_path / "model.safetensors"
    safetensors.numpy.save_file(TENSORS, path, metadata={"format": "np"})
    return path


def test_storages():
    root = tb.Storage.allocate(16, zeroed=True, alignment=256)
    assert (bytes(root), root.address % 256, root.device) == (bytes(16), 0, (1, 0))
    assert (root.allocation_type, root.owns_memory, root.allocator_name) == (
        "dynamic",
        True,
        "default",
    )
    assert root.is_only_reference()
    part = root[4:][4:-4]
    assert (len(part), part.root_offset, part.address) == (4, 8, root.address + 8)
    assert part.root.nbytes == 16 and part.shares_root(root) and not root.is_only_reference()
    memoryview(root)[:] = bytes(range(16))
    assert tb.Tensor.from_storage(root, 3, "uint8", strides=-2, offset=5).tolist() == [5, 3, 1]
    wrapped = tb.Storage.wrap(b"ab")
    assert (wrapped.allocation_type, wrapped.readonly, wrapped.allocator_name) == (
        "custom",
        True,
        None,
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: tb.Tensor.from_storage(s, 3, "float32"), ValueError, "8"),
        (lambda s: tb.Tensor.from_storage(s, 1, "int8", offset=-1), ValueError, "offset"),
        (lambda s: tb.Tensor.from_storage(s, (1, 1), "int8", strides=1), ValueError, "strides"),
        (lambda s: tb.Tensor.from_storage(s, 1, "int8", name="a\0b"), ValueError, "NUL"),
        (lambda s: s[::2], ValueError, "step"),
        (lambda s: s[0], TypeError, "slice"),
        (lambda s: tb.Storage.allocate(-1), ValueError, "size"),
        (lambda s: tb.Storage.allocate(1, allocator=s), ValueError, "allocator"),
        (lambda s: tb.Storage.wrap(memoryview(s)[::2]), BufferError, "contiguous"),
        (lambda s: tb.Storage(8), TypeError, "help"),
    ],
)
def test_storage_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(tb.Storage.allocate(8))


def test_mapping(model):
    contents = model.read_bytes()
    assert bytes(tb.Storage.map(model)) == contents
    part = tb.Storage.map(model, 3, 5)
    assert (bytes(part), part.allocation_type, part.readonly) == (contents[3:8], "mapped", True)


def test_a_file_is_a_mapping(model):
    with tb.open(model) as file:
        assert isinstance(file, Mapping) and len(file) == 2
        assert file.keys() == TENSORS.keys() and file.metadata == {"format": "np"}
        assert {name: t.tolist() for name, t in file.items()} == {
            name: a.tolist() for name, a in TENSORS.items()
        }
        assert [t.name for t in file.values()] == list(file) == list(dict(file))
        for absent in ("x", "w\0", 0):
            assert absent not in file and file.get(absent) is None
            with pytest.raises(KeyError):
                file[absent]
        with pytest.raises(TypeError):
            file["w"] = file["w"]
        w = file["w"]
    assert (
        w.readonly and w.storage.allocation_type == "mapped" and w.tolist() == TENSORS["w"].tolist()
    )


def test_files_in_memory(model):
    assert not tb.open(bytes(model), in_memory=True)["w"].readonly
    contents = np.fromfile(model, "uint8")
    assert np.shares_memory(tb.File.from_bytes(contents)["w"].numpy(), contents)
    assert tb.File.from_bytes(tb.Storage.map(model))["w"].storage.allocation_type == "mapped"


def test_a_tensor_that_cannot_be_held_is_still_listed():
    header = json.dumps({"x": {"dtype": "F6_E2M3", "shape": [4], "data_offsets": [0, 3]}}).encode()
    file = tb.File.from_bytes(struct.pack("<Q", len(header)) + header + bytes(3))
    assert "x" in file
    with pytest.raises(NotImplementedError, match="F6_E2M3"):
        file["x"]


def test_file_errors(model):
    with pytest.raises(FileNotFoundError, match="absent"):
        tb.open(model.with_name("absent" if os.name == "nt" else "absent\udcff"))
    with pytest.raises(ValueError, match="NUL"):
        tb.open(f"{model}\0")
    model.write_bytes(model.read_bytes()[:-5])
    with pytest.raises(ValueError, match=model.name):
        tb.open(model)


class BufferStruct(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("length", ctypes.c_size_t), ("free", ctypes.c_void_p))


def test_buffers():
    with tb.Buffer(b"a\0b") as buffer:
        fields = BufferStruct.from_address(buffer.address)
        data = fields.data
        assert ctypes.string_at(data, fields.length) == bytes(buffer) == b"a\0b"
        storage = buffer.take()
        assert (storage.address, storage.readonly, len(buffer), bytes(buffer)) == (
            data,
            True,
            0,
            b"",
        )
    with pytest.raises(ValueError, match="closed"):
        bytes(buffer)

    theirs = BufferStruct()
    with tb.Buffer.at(ctypes.addressof(theirs)) as borrowed:
        borrowed.put(storage)
    storage.close()
    assert (theirs.data, theirs.length) == (data, 3)
    assert bytes(tb.Buffer.at(ctypes.addressof(theirs)).take()) == b"a\0b"
    with pytest.raises(ValueError, match="NULL"):
        tb.Buffer.at(0)


def test_an_allocator_gets_each_block_back_once():
    returned = []
    with tb.Allocator("pages", lambda size, _: mmap.mmap(-1, size), returned.append) as pages:
        t = tb.empty(3, "uint8", allocator=pages)
    t[:] = [1, 2, 3]
    assert (t.storage.allocator_name, t.storage.allocated_bytes, returned) == ("pages", 3, [])
    t.close()
    assert [block[:] for block in returned] == [b"\1\2\3"]
    returned[0].close()


def test_an_allocators_block_is_aligned_from_within():
    padded = tb.Allocator("padded", lambda size, alignment: bytearray(b"x" * (size + alignment)))
    t = tb.zeros(2**17, "uint8", allocator=padded, alignment=512)
    assert t.address % 512 == 0 and not t.numpy().any()


@pytest.mark.parametrize(
    ("allocate", "error", "message"),
    [
        (lambda size, _: bytearray(2**62), MemoryError, "MemoryError"),
        (lambda size, _: 1 / 0, RuntimeError, "ZeroDivisionError"),
        (lambda size, _: None, RuntimeError, "bytes-like"),
        (lambda size, _: bytes(999), RuntimeError, "writable"),
        (lambda size, _: mmap.mmap(-1, size - 1), RuntimeError, "room for 8 bytes"),
    ],
)
def test_an_allocators_failure_is_reported(allocate, error, message):
    with pytest.raises(error, match=message):
        tb.Storage.allocate(8, allocator=tb.Allocator("bad", allocate))


def test_accounting(model):
    before = tb.memory_stats()
    held = [tb.empty(100, "int8", name="held"), tb.asarray(bytes(20)), tb.Storage.map(model, 0, 3)]
    grown = tb.MemoryStats(*np.subtract(astuple(tb.memory_stats()), astuple(before)))
    assert replace(grown, peak_allocated_bytes=0) == tb.MemoryStats(3, 3, 100, 0, 20, 3)
    assert '"held"' in tb.live_handles()[held[0].handle]
