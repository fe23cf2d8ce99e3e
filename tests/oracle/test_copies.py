"""Copy, clone, read and write over random layouts. All of memory is compared, gaps included."""

import itertools
from ctypes import c_float

import numpy as np
import pytest
import reference
from files import fails
from float_modes import flush_to_zero
from layouts import (
    Layout,
    distinct_strides,
    pick,
    random_array,
    random_bytes,
    random_layout,
    random_shape,
)
from library import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    OUT_OF_RANGE,
    SATURATE,
    CopyOptions,
    Error,
    address,
    c_array,
    sized,
)
from reference import PACKED, TYPES, UNPACKED, dtypes

# These cover each element size, with one kernel, several and none, and have quick references.
PAIRS = [
    dtypes(pair)
    for pair in (
        "uint8 uint8",
        "float16 float16",
        "float32 float32",
        "int64 uint64",
        "complex128 complex128",
        "float32 bfloat16",
        "float16 float32",
        "bfloat16 float16",
        "uint8 float32",
        "float32 int32",
        "float32 float8_e4m3fn",
        "float8_e5m2 complex128",
    )
]


def random_pair(rng):
    source, target = pick(rng, UNPACKED), pick(rng, UNPACKED)
    return pick(rng, PAIRS) if reference.is_refused(source, target) else (source, target)


def check_copy(tb, rng, target, source, saturate=False):
    memory = random_bytes(rng, max(target.end, source.end) + 16)
    expected = memory.copy()
    values = reference.convert(source.over(memory), target.dtype, saturate)
    target.assign(expected, values.tobytes())
    tensors = tb.wrap(target.over(memory)), tb.wrap(source.over(memory))
    with flush_to_zero(rng.random() < 0.5):
        tb.CopyTensor(*tensors, SATURATE * saturate)
    assert np.array_equal(memory, expected), (target, source, saturate)


def check_copy_apart(tb, rng, target, source, saturate=False):
    target.lowest_byte += source.end
    check_copy(tb, rng, target, source, saturate)


def test_any_types_and_layouts(paths, rng):
    for tb, _ in itertools.product(paths.values(), range(700)):
        shape = random_shape(rng)
        source, target = (random_layout(rng, dtype, shape) for dtype in random_pair(rng))
        check_copy_apart(tb, rng, target, source, saturate=rng.random() < 0.3)


@pytest.mark.parametrize(
    "shape", [(9001,), (131, 259), (3, 5000), (2, 40, 70, 3), (2,) * 10 + (1,) * 54], ids=len
)
def test_shapes_that_span_many_tiles(tb, rng, shape):
    for pair, _ in itertools.product(PAIRS, range(4)):
        source, target = (random_layout(rng, dtype, shape) for dtype in pair)
        check_copy_apart(tb, rng, target, source)


def test_every_tail_and_misalignment(paths, rng):
    for tb, pair, count in itertools.product(paths.values(), PAIRS[5:], range(70)):
        source, target = (Layout(dtype, (count,), [1], rng.integers(64)) for dtype in pair)
        check_copy_apart(tb, rng, target, source)


def test_overlapping_layouts(tb, rng):
    for _ in range(1500):
        shape = random_shape(rng)
        source, target = (random_layout(rng, dtype, shape) for dtype in pick(rng, PAIRS))
        check_copy(tb, rng, target, source)


def test_one_layout_shifted_over_itself(tb, rng):
    # In place, interleaved, or overlapping by as little as a byte.
    for _ in range(1500):
        shape = random_shape(rng)
        strides = [stride * 3 for stride in distinct_strides(rng, shape)]
        source, target = (Layout(dtype, shape, strides) for dtype in pick(rng, PAIRS))
        shifted = pick(rng, [source, target])
        shifted.lowest_byte = int(rng.integers(4 * shifted.dtype.itemsize))
        check_copy(tb, rng, target, source)


@pytest.mark.parametrize("pair", PAIRS, ids=lambda pair: f"{pair[0]}-{pair[1]}")
def test_large_overlaps(paths, rng, pair):
    shape = (100, 100)
    moves = [([100, 1], 0), ([100, 1], 4), ([1, 100], 0), ([-100, -1], 0)]
    for tb, (strides, shift) in itertools.product(paths.values(), moves):
        check_copy(
            tb, rng, Layout(pair[1], shape, strides, shift), Layout(pair[0], shape, [100, 1])
        )


def test_clones_are_contiguous(tb, rng):
    for _ in range(500):
        source = random_array(rng, pick(rng, UNPACKED), random_shape(rng))
        target = pick(rng, TYPES)
        if reference.is_refused(source.dtype, target):
            target = source.dtype
        clone = tb.clone(tb.wrap(source), target)
        expected = reference.convert(source, target)
        data = reference.pack(expected) if target in PACKED else expected
        assert tb.spec(clone).is_contiguous
        assert tb.bytes(clone).tobytes() == data.tobytes(), (source.strides, target)


def random_packed_shape(rng):
    return pick(rng, [(131, 67), (3, 3001)]) if rng.random() < 0.05 else random_shape(rng)


@pytest.mark.parametrize("packed", PACKED, ids=str)
def test_packed_to_and_from_any_layout(tb, rng, packed):
    for _ in range(200):
        shape = random_packed_shape(rng)
        other = random_layout(rng, pick(rng, dtypes("int8 bfloat16 float32")), shape)
        offset = pick(rng, [other.end, int(rng.integers(other.end))])
        memory = random_bytes(rng, other.end + np.prod(shape, dtype=int) + 1)
        tensor, strided = (
            tb.tensor_over(memory[offset:], packed, shape),
            tb.wrap(other.over(memory)),
        )
        expected = memory.copy()
        if rng.random() < 0.5:
            reference.store_packed(expected, offset, reference.convert(other.over(memory), packed))
            tb.CopyTensor(tensor, strided, 0)
        else:
            values = reference.unpack(memory[offset:], packed, shape)
            other.assign(expected, reference.convert(values, other.dtype).tobytes())
            tb.CopyTensor(strided, tensor, 0)
        assert np.array_equal(memory, expected), (other, offset)


def test_packed_over_packed(tb, rng):
    for source, target, _ in itertools.product(PACKED, PACKED, range(30)):
        shape, saturate = random_packed_shape(rng), rng.random() < 0.5
        memory = random_bytes(rng, np.prod(shape, dtype=int) + 4)
        start, offset = rng.integers(3, size=2)
        expected = memory.copy()
        values = reference.unpack(memory[start:], source, shape)
        reference.store_packed(expected, offset, reference.convert(values, target, saturate))
        to = tb.tensor_over(memory[offset:], target, shape)
        tb.CopyTensor(to, tb.tensor_over(memory[start:], source, shape), SATURATE * saturate)
        assert np.array_equal(memory, expected), (source, target, shape, start, offset)


def random_transfer(rng):
    """A layout, its memory, and a range of that memory that may overlap it."""
    layout = random_layout(rng, pick(rng, UNPACKED), random_shape(rng))
    count = int(np.prod(layout.shape))
    length = pick(rng, [count, int(rng.integers(count + 1))]) * layout.dtype.itemsize
    start = pick(rng, [layout.end, int(rng.integers(layout.end))])
    return layout, random_bytes(rng, layout.end + length + 16), start, length


def test_read(tb, rng):
    for _ in range(1500):
        layout, memory, start, length = random_transfer(rng)
        expected = memory.copy()
        expected[start : start + length] = np.frombuffer(
            layout.over(memory).tobytes()[:length], "u1"
        )
        tb.TensorRead(tb.wrap(layout.over(memory)), address(memory) + start, length)
        assert np.array_equal(memory, expected), (layout, start, length)


def test_write(tb, rng):
    for _ in range(1500):
        layout, memory, start, length = random_transfer(rng)
        expected = memory.copy()
        layout.assign(expected, memory[start : start + length].tobytes())
        tb.TensorWrite(tb.wrap(layout.over(memory)), address(memory) + start, length)
        assert np.array_equal(memory, expected), (layout, start, length)


def test_read_and_write_leave_out_the_spare_bits(tb):
    memory, out = np.array([0x21, 0x43], np.uint8), np.full(2, 0xFF, np.uint8)
    three = tb.tensor_over(memory, "uint4", [3])
    tb.TensorWrite(three, address(out), 1)
    assert memory.tolist() == [0xFF, 0x43]
    tb.TensorWrite(three, address(out), 2)
    assert memory.tolist() == [0xFF, 0x4F]
    tb.TensorRead(three, address(out), 2)
    assert out.tolist() == [0xFF, 0x0F]


def test_reading_the_start_of_a_huge_broadcast(tb):
    row, out = np.arange(3, dtype=np.int16), np.zeros(7, np.int16)
    tb.TensorRead(tb.wrap(np.broadcast_to(row, (2**58, 3))), address(out), out.nbytes)
    assert out.tolist() == [0, 1, 2, 0, 1, 2, 0]


def test_refusals_change_nothing(tb):
    values = np.arange(6, dtype=np.float32).reshape(2, 3)
    target = np.zeros_like(values)
    frozen = target.view()
    frozen.flags.writeable = False
    to, source = tb.wrap(target), address(values)
    for code, words, function, *arguments in [
        (INVALID_ARGUMENT, r"\[3, 2\].*\[2, 3\]", tb.CopyTensor, to, tb.wrap(values.T), 0),
        (INVALID_ARGUMENT, "complex64", tb.CopyTensor, to, tb.wrap(values.astype("c8")), 0),
        (FAILED_PRECONDITION, "read-only", tb.CopyTensor, tb.wrap(frozen), tb.wrap(values), 0),
        (FAILED_PRECONDITION, "read-only", tb.TensorWrite, tb.wrap(frozen), source, 24),
        (INVALID_ARGUMENT, "22 bytes", tb.TensorWrite, to, source, 22),
        (OUT_OF_RANGE, "28 bytes.*24", tb.TensorWrite, to, source, 28),
        (INVALID_ARGUMENT, "22 bytes", tb.TensorRead, tb.wrap(values), address(target), 22),
        (OUT_OF_RANGE, "28 bytes.*24", tb.TensorRead, tb.wrap(values), address(target), 28),
    ]:
        with pytest.raises(Error, match=words) as error:
            function(*arguments)
        assert error.value.code == code
        assert not target.any()


@pytest.mark.parametrize(
    ("words", "fields"),
    [
        ("options->reserved", {"reserved": 1}),
        ("options->max_threads", {"max_threads": -1}),
        ("count is 0", {"scales": c_array([2], c_float)}),
        ("count is 0", {"biases": c_array([2], c_float)}),
        ("options->scales", {"scales": c_array([2], c_float), "count": 2**62}),
    ],
)
def test_bad_options_change_nothing(tb, words, fields):
    target = np.zeros(3, np.float32)
    with fails(INVALID_ARGUMENT, words):
        tb.CopyTensorWithOptions(tb.wrap(target), tb.wrap(target + 1), sized(CopyOptions, **fields))
    assert not target.any()
