"""Each view must describe the very elements that NumPy's does, or fail where NumPy would copy."""

import pytest
from layouts import pick, random_array, random_shape
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, address
from reference import dtypes
from views import VIEWS, View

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


def bitcast(tb, rng):
    dtype = pick(rng, TYPES)

    def in_numpy(array):
        cast = array.view(dtype)
        pairs = zip(cast.shape, cast.strides, strict=True)
        if cast.size > 0 and any(dim > 1 and stride % dtype.itemsize for dim, stride in pairs):
            raise ValueError("NumPy's strides count bytes, so it has views that we cannot have")
        return cast

    return View("Bitcast", (tb.type_id(dtype),), in_numpy, (INVALID_ARGUMENT, FAILED_PRECONDITION))


def take(kind, tb, rng, tensor, array):
    view = bitcast(tb, rng) if kind is bitcast else kind(rng, array.shape)
    return view and view.take(tb, tensor, array)


KINDS = [*VIEWS, bitcast]


@pytest.mark.parametrize("kind", KINDS)
def test_one_view(tb, rng, kind):
    made = 0
    for _ in range(1500):
        array = random_array(rng, pick(rng, TYPES), random_shape(rng))
        if result := take(kind, tb, rng, tb.wrap(array), array):
            assert_same_view(tb, *result)
            made += 1
    assert made > 400


def test_chains_of_views(tb, rng):
    for _ in range(500):
        array = random_array(rng, pick(rng, TYPES), random_shape(rng))
        tensor = tb.wrap(array)
        for _ in range(6):
            tensor, array = take(pick(rng, KINDS), tb, rng, tensor, array) or (tensor, array)
            assert_same_view(tb, tensor, array)
        assert tb.bytes(tb.clone(tensor, array.dtype)).tobytes() == array.tobytes()
