"""Taking and concatenating, against NumPy."""

import itertools
from ctypes import c_uint64

import gguf
import numpy as np
import pytest
import reference
from files import fails, find, open_file
from headers import constant
from layouts import Layout, distinct_strides, pick, random_array, random_bytes, random_shape
from library import INVALID_ARGUMENT, OUT_OF_RANGE, SATURATE, c_array, quantization
from reference import PACKED, assert_same_bits, dtypes, random_values
from test_copies import random_pair
from test_gguf import BLOCKS, DEQUANTIZED, write_blocks

STACK = constant("CONCATENATE_STACK")


def take(tb, tensor, indices, axis=0, dtype=None, flags=0):
    code = 0 if dtype is None else tb.type_id(dtype)
    return tb.make(tb.Take, tensor, axis, tb.wrap(np.asarray(indices)), code, flags)


def join(tb, tensors, axis=0, padding=0, dtype=None, flags=0):
    code = 0 if dtype is None else tb.type_id(dtype)
    handles = c_array(tensors, c_uint64)
    return tb.make(tb.Concatenate, handles, len(tensors), axis, padding, code, flags)


def strided_zeros(rng, dtype, shape):
    layout = Layout(dtype, shape, distinct_strides(rng, shape))
    return layout.over(np.zeros(layout.end, np.uint8))


def padded(array, shape, value):
    result = np.full(shape, value, array.dtype)
    result[tuple(map(slice, array.shape))] = array
    return result


def test_take_of_any_type_and_layout(paths, rng):
    for tb, _ in itertools.product(paths.values(), range(400)):
        shape = (*random_shape(rng)[:3], pick(rng, [1, 2, 4, 16, 70, 300]))
        axis = int(rng.integers(-len(shape), len(shape)))
        if shape[axis] == 0:
            continue
        source, target = random_pair(rng)
        target = source if rng.random() < 0.4 else target
        values = random_array(rng, source, shape)
        values = values.copy() if rng.random() < 0.5 else values
        indices = rng.integers(-shape[axis], shape[axis], random_shape(rng)[:2])
        indices = np.asarray(indices).astype(pick(rng, ["int64", "int32", "int16"]))
        saturate = rng.random() < 0.2
        picked = values[(slice(None),) * (axis % len(shape)) + (indices, ...)]
        expected = reference.convert(picked, target, saturate)
        made = take(tb, tb.wrap(values), indices, axis, target, SATURATE * saturate)
        assert_same_bits(tb.array(made), expected, (shape, axis))
        into = strided_zeros(rng, target, expected.shape)
        tb.TakeInto(tb.wrap(into), tb.wrap(values), axis, tb.wrap(indices), SATURATE * saturate)
        assert_same_bits(into.copy(), expected, (shape, axis))


@pytest.mark.parametrize("width", [1, 5, 384])
@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_a_take_that_threads_share(tb, rng, width, dtype):
    table = rng.standard_normal((3, 100, width), np.float32)
    indices = rng.integers(100, size=1_000_000 // width)
    taken = tb.array(take(tb, tb.wrap(table), indices, 1, dtype))
    assert np.array_equal(taken, table.take(indices, 1).astype(dtype))


@pytest.mark.parametrize("dtype", PACKED, ids=str)
def test_packed_types(tb, rng, dtype):
    values = random_values(rng, dtype, (5, 7))
    for axis in 0, 1:
        taken = take(tb, tb.wrap(values), [4, 0, 1], axis)
        assert_same_bits(tb.array(taken), values.take([4, 0, 1], axis))
        joined = join(tb, [tb.wrap(values)] * 3, axis)
        assert_same_bits(tb.array(joined), np.concatenate([values] * 3, axis))


@pytest.mark.parametrize(("scale_axis", "block"), [(0, 0), (1, 0), (1, 32), (0, 2)])
def test_quantized_tables_give_their_values(paths, rng, scale_axis, block):
    integers = rng.integers(-128, 128, (10, 320), np.int8)
    shape = [10, 320] if block else [1, 1]
    shape[scale_axis] = integers.shape[scale_axis] // (block or 1)
    scales = rng.uniform(1, 2, shape).astype(np.float32)
    values = integers * scales.repeat(block or 1, scale_axis)
    for tb, axis in itertools.product(paths.values(), [0, 1]):
        parameters = quantization(scales, axis=scale_axis, block_size=block)
        table = tb.wrap(integers, quantization=parameters)
        assert_same_bits(tb.array(take(tb, table, [9, 3, 3], axis)), values.take([9, 3, 3], axis))
        stacked = join(tb, [table, table], axis, flags=STACK)
        assert_same_bits(tb.array(stacked), np.stack([values, values], axis))


@pytest.mark.parametrize("name", DEQUANTIZED)
def test_rows_of_gguf_blocks(tb, rng, tmp_path, name):
    kind = gguf.GGMLQuantizationType[name]
    data = random_bytes(rng, (6, 5 * BLOCKS[kind][1]))
    table = find(tb, open_file(tb, write_blocks(tmp_path / "t.gguf", {kind: data})), name)
    with np.errstate(all="ignore"):
        values = gguf.dequantize(data, kind)
        for axis, dtype in itertools.product([0, 1], ["float32", "float16"]):
            taken = tb.array(take(tb, table, [5, 0, -2], axis, dtype))
            np.testing.assert_array_equal(taken, values.take([5, 0, -2], axis).astype(dtype))
    np.testing.assert_array_equal(tb.array(join(tb, [table] * 2)), np.vstack([values] * 2))
    blocks = tb.make(tb.Take, table, 0, tb.wrap(np.array([4, 1])), tb.TensorType(table), 0)
    assert tb.bytes(blocks).tobytes() == data[[4, 1]].tobytes()


@pytest.mark.parametrize(
    ("indices", "words"),
    [
        ([[0, 1], [3, 4]], "indices[1, 0] is 3, but axis 0 has size 3"),
        ([0, -4], "indices[1] is -4"),
        ([-(2**63)], "is -9223372036854775808"),
        (np.array([2**64 - 1], np.uint64), "or more"),
    ],
)
def test_the_first_bad_index_is_named_and_nothing_is_written(tb, indices, words):
    indices = np.asarray(indices)
    target = np.zeros(indices.shape)
    with fails(OUT_OF_RANGE, words):
        tb.TakeInto(tb.wrap(target), tb.wrap(np.ones(3)), 0, tb.wrap(indices), 0)
    assert not target.any()


def test_what_take_refuses(tb):
    table, one = tb.wrap(np.ones((3, 2))), tb.wrap(np.array([1]))
    for indices in [0.0], [True]:
        with fails(INVALID_ARGUMENT, "indices must be integers"):
            take(tb, table, indices)
    with fails(INVALID_ARGUMENT, "float64[3, 2]", "[1, 2]"):
        tb.TakeInto(table, table, 0, one, 0)
    with fails(INVALID_ARGUMENT, "rank, 65"):
        take(tb, table, np.zeros((1,) * 64, int))


def test_the_target_may_be_the_source_or_the_indices(tb, rng):
    order = rng.permutation(5000)
    values, expected = order.copy(), order[order]
    tensor = tb.wrap(values)
    tb.TakeInto(tensor, tensor, 0, tensor, 0)
    assert np.array_equal(values, expected)
    halves = c_array([tb.wrap(values[2500:]), tb.wrap(values[:2500])], c_uint64)
    tb.ConcatenateInto(tensor, halves, 2, 0, 0, 0)
    assert np.array_equal(values, np.roll(expected, 2500))


def test_joining_any_types_and_layouts(paths, rng):
    for tb, _ in itertools.product(paths.values(), range(300)):
        shape, stacks, is_ragged = np.array(random_shape(rng), int), *(rng.random(2) < 0.5)
        if len(shape) + stacks == 0:
            continue
        axis = int(rng.integers(len(shape) + stacks))
        source, target = random_pair(rng)
        parts, whole = [], []
        for _ in range(rng.integers(1, 5)):
            own = shape.copy()
            if not stacks:
                own[axis] = rng.integers(4)
            whole.append(tuple(own))
            shorter = is_ragged and parts and rng.integers(own + 1).tolist()
            if shorter and not stacks:
                shorter[axis] = own[axis]
            parts.append(random_array(rng, source, tuple(shorter or own.tolist())))
        value = np.ones((), target)
        filled = [
            padded(reference.convert(p, target), s, value)
            for p, s in zip(parts, whole, strict=True)
        ]
        expected = (np.stack if stacks else np.concatenate)(filled, axis)
        tensors, padding = [tb.wrap(part) for part in parts], tb.wrap(value) if is_ragged else 0
        flags = STACK * bool(stacks)
        assert_same_bits(tb.array(join(tb, tensors, axis, padding, target, flags)), expected)
        into = strided_zeros(rng, target, expected.shape)
        handles = c_array(tensors, c_uint64)
        tb.ConcatenateInto(tb.wrap(into), handles, len(parts), axis - into.ndim, padding, flags)
        assert_same_bits(into.copy(), expected)


def test_a_longer_target_is_padded_to_its_end(tb):
    batch, rows = np.zeros((2, 4), np.int32), [tb.wrap(np.arange(n)) for n in (3, 1)]
    tb.ConcatenateInto(tb.wrap(batch), c_array(rows, c_uint64), 2, 0, tb.wrap(np.array(-1)), STACK)
    assert batch.tolist() == [[0, 1, 2, -1], [0, -1, -1, -1]]


def test_what_joining_refuses(tb):
    ints, floats, longer = (tb.wrap(each) for each in (np.arange(2), np.ones(2), np.arange(3)))
    for arguments, words in [
        (
            {"tensors": [ints, floats]},
            "tensors[1] is float64, but tensors[0] is int64; give a dtype",
        ),
        ({"tensors": [ints, longer], "flags": STACK}, "give a value to pad"),
        ({"tensors": [ints, tb.wrap(np.array(1))]}, "tensors[1] is int64[]"),
        ({"tensors": [ints], "axis": 1}, "axis 1"),
        ({"tensors": [ints], "padding": ints}, "one element"),
        ({"tensors": []}, "no tensors"),
    ]:
        with fails(INVALID_ARGUMENT, words):
            join(tb, **arguments)
    with fails(INVALID_ARGUMENT, "int64[3]", "[4]"):
        tb.ConcatenateInto(longer, c_array([ints, ints], c_uint64), 2, 0, 0, 0)


def test_strings(tb):
    words = tb.string_tensor([b"a", b"", b"ccc"])
    assert tb.strings(take(tb, words, [[2], [0]])).tolist() == [[b"ccc"], [b"a"]]
    batch = join(tb, [words, tb.string_tensor([b"d"])], 0, tb.string_tensor(b"_"), flags=STACK)
    assert tb.strings(batch).tolist() == [[b"a", b"", b"ccc"], [b"d", b"_", b"_"]]


def test_a_quantized_target(tb):
    (int8,), values = dtypes("int8"), np.float32([[1, 2], [3, 4]])
    integers = np.zeros((2, 2), int8)
    target = tb.wrap(integers, quantization=quantization(0.5, 1))
    tb.TakeInto(target, tb.wrap(values), 0, tb.wrap(np.array([1, 0])), 0)
    assert np.array_equal(integers, values[::-1] * 2 + 1)
    tb.ConcatenateInto(target, c_array([tb.wrap(row) for row in values], c_uint64), 2, 0, 0, STACK)
    assert np.array_equal(integers, values * 2 + 1)


def test_integers_that_are_quantized_alike_are_moved_as_they_are(tb):
    integers, result = np.int32([[2**24 + 1, 2**31 - 647]]), np.zeros((1, 3), np.int32)
    source, target = (
        tb.wrap(each, quantization=quantization(0.5, 1)) for each in (integers, result)
    )
    tb.TakeInto(target, source, 1, tb.wrap(np.array([1, 0, 1])), 0)
    assert np.array_equal(result, integers[:, [1, 0, 1]])
    tb.ConcatenateInto(target, c_array([source], c_uint64), 1, 0, tb.wrap(np.array(3.0)), 0)
    assert result.tolist() == [[*integers[0], 7]]
