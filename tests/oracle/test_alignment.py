"""Whatever is copied is aligned, and the `alignment` option copies only what is not."""

import json
import struct

import numpy as np
import pytest
import pytorch_files
from files import assert_holds, fails, find, open_file, tensors_of
from library import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    MAPPED,
    OPEN_COPY_ON_WRITE,
    OPEN_IN_MEMORY,
    OPEN_NO_COPY,
    READ_ONLY,
    Spec,
    sized,
)

ARRAYS = {
    "odd": np.arange(3, dtype="float32"),
    "pad": np.ones(3, "uint8"),
    "even": np.arange(2, dtype="float32"),
}


@pytest.fixture
def path(tmp_path):
    """Its data starts one byte past a multiple of 64, so that only "even" is aligned to 16."""
    header, start = {}, 0
    for name, array in ARRAYS.items():
        header[name] = {
            "dtype": "F32" if array.itemsize == 4 else "U8",
            "shape": array.shape,
            "data_offsets": [start, start + array.nbytes],
        }
        start += array.nbytes
    text = json.dumps(header).ljust(256 - 7).encode()
    (tmp_path / "a").write_bytes(
        struct.pack("<Q", len(text)) + text + b"".join(array.tobytes() for array in ARRAYS.values())
    )
    return tmp_path / "a"


@pytest.mark.parametrize("flags", [0, OPEN_COPY_ON_WRITE])
def test_only_misaligned_tensors_are_copied(tb, path, flags):
    assert tb.spec(find(tb, open_file(tb, path, flags), "odd")).data % 4 == 1
    file = open_file(tb, path, flags, alignment=16)
    assert_holds(tb, file, ARRAYS)
    for index, (name, tensor) in enumerate(tensors_of(tb, file).items()):
        spec, promised = tb.spec(tensor), sized(Spec)
        tb.GetFileTensorSpec(file, index, promised)
        assert (spec.allocation_type == MAPPED) == (name == "even")
        assert promised.allocation_type == spec.allocation_type
        assert spec.data % (16 if name == "even" else 64) == 0
        assert bool(spec.flags & READ_ONLY) == (flags == 0)


@pytest.mark.parametrize("alignment", [0, 4096])
def test_tensors_in_memory_are_aligned(tb, path, alignment):
    file = open_file(tb, path, OPEN_IN_MEMORY, alignment=alignment)
    assert_holds(tb, file, ARRAYS)
    assert {
        tb.spec(tensor).data % (alignment or 64) for tensor in tensors_of(tb, file).values()
    } == {0}


def test_a_view_is_aligned_by_its_first_element(tb, tmp_path):
    view = np.arange(40, dtype="float32")[3::4]
    (tmp_path / "a").write_bytes(pytorch_files.legacy({"w": view}))
    file = open_file(tb, tmp_path / "a", alignment=64)
    assert_holds(tb, file, {"w": view})
    assert tb.spec(find(tb, file, "w")).data % 64 == 0


def test_refusals(tb, path):
    with fails(FAILED_PRECONDITION, '"odd"', "misaligned"):
        find(tb, open_file(tb, path, OPEN_NO_COPY, alignment=4), "odd")
    for alignment in 3, 2**40:
        with fails(INVALID_ARGUMENT, "alignment"):
            open_file(tb, path, alignment=alignment)
