"""Samples and checks that the tests of every Python runtime share."""

import weakref

import ml_dtypes
import numpy as np
import pytest
import tensorbuf as tb

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
NUMPY_TYPES = ["bool", *INTEGERS, *FLOATS, "complex64", "complex128"]
PLAIN_TYPES = [dtype for dtype in tb.dtypes() if dtype.bits and dtype.block_length == 1]
ML_TYPES = [dtype for dtype in PLAIN_TYPES if dtype.bits >= 8 and dtype not in NUMPY_TYPES]
PACKED_TYPES = [dtype for dtype in PLAIN_TYPES if dtype.bits < 8]

# Each makes the same view of a (2, 3, 4) tensor and of a NumPy array.
FORWARD_VIEWS = {
    "whole": lambda x: x[...],
    "transposed": lambda x: x.transpose(2, 0, 1),
    "stepped": lambda x: x[1:, ::2, 1::2],
    "scalar": lambda x: x[1, 2, 3, ...],
}
VIEWS = {**FORWARD_VIEWS, "reversed": lambda x: x[::-1, :, ::-2]}


def each_view(views):
    return pytest.mark.parametrize("view", views.values(), ids=views)


def each_type(dtypes):
    return pytest.mark.parametrize("dtype", dtypes)


def address(array):
    return array.ctypes.data


def block():
    return np.arange(24, dtype="float32").reshape(2, 3, 4)


def sample(dtype):
    """Eight values of a type, as NumPy and ml_dtypes encode them."""
    if dtype == "bool":
        values = [1, 0, 0, 0, 1, 1, 0, 1]
    elif dtype.startswith("uint"):
        values = [1, 2, 3, 0, 3, 3, 0, 1]
    elif dtype.startswith("int"):
        values = [1, -2, -1, 0, 1, 1, 0, -2]
    elif dtype.startswith("complex"):
        values = [1, 2j, -3, 4 - 1j, 0, 0.5, 1j, 6]
    elif dtype == "float8_e8m0fnu":
        values = [1, 2, 0.5, 4, 8, 0.25, 64, 1]
    else:
        values = [1, -2, 0.5, 0, 3, -1.5, 6, 4]
    return np.array(values).astype(getattr(ml_dtypes, dtype, dtype))


def check_export_lifetimes(export, read):
    """Whichever of a tensor and its `export` goes last frees the bytes; `read` lists an export."""
    tensor = tb.array([1.0, 2.0, 3.0], "float32")
    theirs = export(tensor)
    assert not tensor.is_only_reference()
    del theirs
    assert tensor.is_only_reference()

    theirs = export(tensor)
    live = tb.memory_stats().live_storages
    tensor.close()
    assert tb.memory_stats().live_storages == live
    assert read(theirs) == [1, 2, 3]
    del theirs
    assert tb.memory_stats().live_storages == live - 1


def check_import_lifetimes(wrap):
    """The same for the runtime's object, which `wrap` makes over an array that can be watched."""
    for ours_goes_first in (True, False):
        memory = np.array([1, 2, 3], "float32")
        watch = weakref.ref(memory)
        theirs = wrap(memory)
        tensor = tb.asarray(theirs)
        del memory
        if ours_goes_first:
            tensor.close()
            assert watch() is not None
            del theirs
        else:
            del theirs
            assert watch() is not None
            assert tensor.tolist() == [1, 2, 3]
            tensor.close()
        assert watch() is None
