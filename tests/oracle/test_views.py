"""Each view must describe the very elements that NumPy's does, or fail where NumPy would copy."""

import math
from ctypes import c_int32

import numpy as np
import pytest
from layouts import pick, random_array, random_shape
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, Error, address, c_array
from reference import dtypes

# One type for each element size.
TYPES = dtypes("uint8 bfloat16 float32 int64 complex128")


def assert_same_view(tb, tensor, expected):
    actual = tb.array(tensor)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    assert actual.flags.writeable == expected.flags.writeable
    assert tb.spec(tensor).is_contiguous == expected.flags.c_contiguous
    if expected.size > 0:
        assert address(actual) == address(expected)
        for dim, ours, theirs in zip(actual.shape, actual.strides, expected.strides, strict=True):
            assert dim == 1 or ours == theirs


def assert_refused(tb, codes, function, *arguments):
    with pytest.raises(Error) as error:
        tb.make(function, *arguments)
    assert error.value.code in codes, error.value


# Each of these takes a random view of both. It gives None if both refuse, or there is no such view.


def regroup(rng, shape):
    """The same number of elements, with neighbouring dims merged and split."""
    factors = [f for dim in shape for f in ([2, dim // 2] if dim % 2 == 0 else [dim])]
    dims = [1] * int(rng.integers(2))
    for factor in rng.permutation(factors).tolist() if rng.random() < 0.2 else factors:
        if dims and rng.random() < 0.4:
            dims[-1] *= factor
        else:
            dims.append(factor)
    if dims and math.prod(dims) > 0 and rng.random() < 0.3:
        dims[rng.integers(len(dims))] = -1
    return dims


def reshape(tb, rng, tensor, array):
    dims = regroup(rng, array.shape)
    call = (tb.Reshape, tensor, c_array(dims), len(dims))
    try:
        expected = array.reshape(dims, copy=False)
    except ValueError:
        return assert_refused(tb, [FAILED_PRECONDITION], *call)
    return tb.make(*call), expected


def transpose(tb, rng, tensor, array):
    if rng.random() < 0.2:
        return tb.make(tb.Transpose, tensor, None, array.ndim), array.T
    axes = (rng.permutation(array.ndim) - array.ndim * rng.integers(2, size=array.ndim)).tolist()
    return tb.make(tb.Transpose, tensor, c_array(axes, c_int32), len(axes)), array.transpose(axes)


def take_slice(tb, rng, tensor, array):
    if array.ndim == 0:
        return None
    axis = int(rng.integers(array.ndim))
    dim = array.shape[axis]
    start, stop = (pick(rng, [None, int(rng.integers(dim + 1))]) for _ in range(2))
    chosen = slice(start, stop, pick(rng, [1, 1, 2, 3, -1, -2]))
    span = range(dim)[chosen]
    view = tb.make(tb.Slice, tensor, axis, max(span.start, 0), len(span), span.step)
    return view, array[(slice(None),) * axis + (chosen,)]


def index(tb, rng, tensor, array):
    axes = np.flatnonzero(array.shape).tolist()
    if not axes:
        return None
    axis = pick(rng, axes)
    position = int(rng.integers(array.shape[axis]))
    return tb.make(tb.Index, tensor, axis, position), array[(slice(None),) * axis + (position, ...)]


def broadcast(tb, rng, tensor, array):
    dims = [2] * int(rng.integers(2))
    dims += [int(rng.integers(4)) if dim == 1 or rng.random() < 0.1 else dim for dim in array.shape]
    call = (tb.Broadcast, tensor, c_array(dims), len(dims))
    try:
        expected = np.broadcast_to(array, dims)
    except ValueError:
        return assert_refused(tb, [INVALID_ARGUMENT], *call)
    return tb.make(*call), expected


def bitcast(tb, rng, tensor, array):
    dtype = pick(rng, TYPES)
    call = (tb.Bitcast, tensor, tb.type_id(dtype))
    try:
        expected = array.view(dtype)
    except ValueError:
        return assert_refused(tb, [INVALID_ARGUMENT, FAILED_PRECONDITION], *call)
    # NumPy's strides count bytes, so it can express views that strides in elements cannot.
    pairs = zip(expected.shape, expected.strides, strict=True)
    if expected.size > 0 and any(dim > 1 and stride % dtype.itemsize for dim, stride in pairs):
        return assert_refused(tb, [FAILED_PRECONDITION], *call)
    return tb.make(*call), expected


VIEWS = [reshape, transpose, take_slice, index, broadcast, bitcast]


@pytest.mark.parametrize("view", VIEWS)
def test_one_view(tb, rng, view):
    made = 0
    for _ in range(1500):
        array = random_array(rng, pick(rng, TYPES), random_shape(rng))
        if result := view(tb, rng, tb.wrap(array), array):
            assert_same_view(tb, *result)
            made += 1
    assert made > 400


def test_chains_of_views(tb, rng):
    for _ in range(500):
        array = random_array(rng, pick(rng, TYPES), random_shape(rng))
        tensor = tb.wrap(array)
        for _ in range(6):
            tensor, array = pick(rng, VIEWS)(tb, rng, tensor, array) or (tensor, array)
            assert_same_view(tb, tensor, array)
        assert tb.bytes(tb.clone(tensor, array.dtype)).tobytes() == array.tobytes()
