"""Each way of walking a copy, against NumPy and on every instruction set."""

import itertools

import numpy as np
import pytest
import reference
from layouts import Layout, distinct_strides, pick, random_layout, row_major_strides
from reference import assert_same_bits, dtypes, random_values
from test_copies import check_copy_apart, random_pair

NATIVE = [np.dtype(code) for code in "?bBhHiIqQfdFD"]


def test_many_small_axes(paths, rng):
    for tb, _ in itertools.product(paths.values(), range(120)):
        shape = rng.choice([2, 2, 3, 4, 5], rng.integers(2, 6)).tolist()
        shape.insert(rng.integers(len(shape) + 1), pick(rng, [1, 7, 16, 33, 70, 255, 256, 600]))
        source, target = random_pair(rng)
        strides = distinct_strides(rng, shape) if rng.random() < 0.5 else row_major_strides(shape)
        layouts = Layout(target, tuple(shape), strides), random_layout(rng, source, tuple(shape))
        if max(layout.end for layout in layouts) < 2_000_000:
            check_copy_apart(tb, rng, *layouts)


@pytest.mark.parametrize("source", NATIVE, ids=str)
def test_every_cast_with_and_without_gaps(paths, rng, source):
    with np.errstate(all="ignore"):
        edges = [
            sign * 2.0**bits + step
            for bits in (0, 7, 8, 15, 16, 31, 32, 63, 64)
            for sign in (1, -1)
            for step in (-1, -0.5, 0)
        ]
        usual = np.concatenate([rng.uniform(-300, 70000, 1200), edges]).astype(source)
    values = np.concatenate([usual, random_values(rng, source, (200,))])
    for target in NATIVE:
        if reference.is_refused(source, target):
            continue
        expected = reference.convert(values, target)
        for tb, (read, written) in itertools.product(paths.values(), [(1, 1), (3, 1), (-1, 2)]):
            spread = np.zeros(len(values) * abs(read), source)[::read]
            spread[:] = values
            result = np.zeros(len(values) * written + 1, target)[1::written]
            tb.CopyTensor(tb.wrap(result), tb.wrap(spread), 0)
            assert_same_bits(result.copy(), expected, (target, read, written))


@pytest.mark.parametrize("dtype", dtypes("uint8 int16 float32 float64 complex128"), ids=str)
def test_a_value_repeated_along_rows(tb, rng, dtype):
    for length, source in itertools.product([1, 5, 16, 67, 300], [dtype, np.dtype("int8")]):
        values = np.broadcast_to(random_values(rng, source, (9, 1)), (9, length))
        assert_same_bits(tb.convert(values, dtype), reference.convert(values, dtype))


@pytest.mark.parametrize("pair", ["float32 float16", "uint8 float32", "float64 int8"])
def test_a_large_transpose_with_a_cast(paths, rng, pair):
    source, target = dtypes(pair)
    values = rng.integers(100, size=(1543, 1301), dtype=np.int8).astype(source).T
    for tb in paths.values():
        assert np.array_equal(tb.convert(values, target), values.astype(target))
