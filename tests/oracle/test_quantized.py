"""Quantizing, dequantizing, and a scale and bias, against NumPy's statement of the rules."""

import itertools
import math
from ctypes import c_double, c_float
from dataclasses import dataclass

import ml_dtypes
import numpy as np
import pytest
import reference
from float_modes import flush_to_zero
from layouts import Layout, distinct_strides, pick, random_bytes, random_layout, random_shape
from library import (
    INVALID_ARGUMENT,
    SATURATE,
    Error,
    c_array,
    c_type,
    constant,
    quantization,
    sized,
)
from reference import COMPLEX, INTEGERS, PACKED, TYPES, assert_same_bits, dtypes

TIES_AWAY = constant("COPY_TIES_AWAY")
FLOAT32, FLOAT64 = dtypes("float32 float64")
# The types of which float32 cannot hold every value.
WIDE = dtypes("int32 uint32 int64 uint64 float64 complex128")
REAL = [dtype for dtype in TYPES if dtype not in COMPLEX]
# Rows that are long and short, tiles that are many, and ends that are not whole vectors.
WIDE_SHAPES = [(2100,), (5, 333), (67, 130), (700, 3), (3, 40, 70), (2, 3, 1100)]


@dataclass
class Parameters:
    scales: np.ndarray
    zero_points: np.ndarray
    axis: int = 0
    block_size: int = 0

    def fields(self):
        given = quantization(self.scales, self.zero_points, self.axis, self.block_size)
        return {"quantization": given}

    def spread(self, shape):
        """The scale and the zero point of each element."""
        pair = np.asarray(self.scales, FLOAT32), np.asarray(self.zero_points)
        if self.block_size:
            pair = (a.take(np.arange(shape[self.axis]) // self.block_size, self.axis) for a in pair)
        return [np.broadcast_to(array, shape) for array in pair]


def along(axis, shape):
    return [dim if i == axis else 1 for i, dim in enumerate(shape)]


def random_parameters(rng, dtype, shape):
    axis, block_size, grid = 0, 0, []
    if shape and rng.random() < 0.8:
        axis = int(rng.integers(len(shape)))
        grid = along(axis, shape)
        if rng.random() < 0.5:
            block_size, grid = pick(rng, [1, 2, 3, 32, 48, 1500]), list(shape)
            grid[axis] = math.ceil(shape[axis] / block_size)
    info = ml_dtypes.iinfo(dtype)
    scales = np.exp2(rng.uniform(-4, 4, grid)).astype(FLOAT32)
    zero_points = rng.integers(info.min, min(info.max, 2**63 - 1), grid, endpoint=True)
    return Parameters(scales, zero_points * (rng.random() < 0.7), axis, block_size)


def exact(integers, dtype):
    """In a type in which the sums of `dtype`'s values do not overflow."""
    return integers.astype(object if dtype.itemsize == 8 else np.int64)


def dequantize(integers, parameters):
    scales, zero_points = parameters.spread(integers.shape)
    steps = exact(integers.ravel(), integers.dtype) - exact(zero_points.ravel(), integers.dtype)
    sizes = np.abs(steps).astype(np.uint64).astype(FLOAT32)
    with np.errstate(over="ignore"):
        return (np.where(steps < 0, -sizes, sizes) * scales.ravel()).reshape(integers.shape)


def quantize(values, dtype, parameters, ties_away=False):
    scales, zero_points = parameters.spread(values.shape)
    with np.errstate(all="ignore"):
        quotients = (values.ravel() / scales.ravel()).astype(np.float64)
    quotients = np.nan_to_num(quotients).clip(-(2.0**65), 2.0**65)
    away = np.copysign(np.floor(np.abs(quotients) + 0.5), quotients)
    steps = away if ties_away else np.rint(quotients)
    if dtype.itemsize == 8:
        steps, zero_points = (
            np.array([int(step) for step in steps], object),
            exact(zero_points, dtype),
        )
    info = ml_dtypes.iinfo(dtype)
    integers = (steps + zero_points.ravel()).clip(info.min, info.max)
    return (
        integers.astype(np.int64 if info.min < 0 else np.uint64).astype(dtype).reshape(values.shape)
    )


def options(flags=0, scales=None, biases=None, axis=0, max_threads=0):
    result = sized(c_type("TB_CopyOptions"), flags=flags, axis=axis, max_threads=max_threads)
    for name, numbers in ("scales", scales), ("biases", biases):
        if numbers is not None:
            setattr(result, name, c_array(np.ravel(numbers).tolist(), c_float))
            result.count = np.size(numbers)
    return result


def converted(tb, values, dtype, source=None, target=None, **settings):
    result = tb.tensor(dtype, values.shape, **(target.fields() if target else {}))
    tensor = tb.wrap(values, **(source.fields() if source else {}))
    tb.CopyTensorWithOptions(result, tensor, options(**settings))
    return tb.array(result)


def test_ties_and_saturation(paths):
    # Repeated, so that whole vectors see them too.
    values, one = np.tile(np.float32([1, 3, 5, -1, -5, 1e12]), 11), np.ones(33, FLOAT32)
    cases = [(0, [0, 2, 2, 0, -2, 127], [1]), (TIES_AWAY, [1, 2, 3, -1, -3, 127], [2])]
    for tb, (flags, expected, shifted) in itertools.product(paths.values(), cases):
        result = converted(tb, values, "int8", target=Parameters(2, 0), flags=flags)
        assert result.tolist() == expected * 11
        result = converted(tb, one, "int8", target=Parameters(2, 1), flags=flags)
        assert result.tolist() == shifted * 33


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_quantizing_around_every_tie(paths, rng, dtype):
    info = ml_dtypes.iinfo(dtype)
    steps = np.concatenate([np.arange(-300, 300) / 2, np.exp2(np.arange(140) / 2), [info.max]])
    for scale in np.float32([1, 0.1, 3, 1 / 255, 1e-41, 1e37, rng.random()]):
        with np.errstate(over="ignore"):
            points = np.append(steps * scale, [np.inf, np.nan]).astype(FLOAT32)
            near = np.concatenate([np.nextafter(points, 0), points, np.nextafter(points, np.inf)])
        values = np.concatenate([near, -near])
        zero_point = pick(rng, [info.min, 0, 1, min(info.max, 2**63 - 1)])
        for ties_away in (False, True):
            target = Parameters(scale, zero_point)
            expected = quantize(values, dtype, target, ties_away)
            for isa, tb in paths.items():
                result = converted(tb, values, dtype, target=target, flags=TIES_AWAY * ties_away)
                assert_same_bits(result, expected, (isa, target, ties_away))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_dequantizing_the_whole_range(paths, rng, dtype):
    info = ml_dtypes.iinfo(dtype)
    ends = np.array([info.min, info.max], dtype)
    values = np.concatenate([ends, reference.random_values(rng, dtype, [2000]), ends])
    zero_points = [info.min, 0, min(info.max, 2**63 - 1)]
    for scale, zero_point in itertools.product([0.1, 1e-42, 1e37], zero_points):
        source = Parameters(scale, zero_point)
        for isa, tb in paths.items():
            result = converted(tb, values, FLOAT32, source)
            assert_same_bits(result, dequantize(values, source), (isa, source))


class End:
    """One tensor of a random copy: quantized or plain, in any layout, in memory that is given."""

    def __init__(self, rng, shape, is_quantized, plain_types):
        self.dtype = pick(rng, INTEGERS + dtypes("int8 uint8") * 4 if is_quantized else plain_types)
        self.parameters = random_parameters(rng, self.dtype, shape) if is_quantized else None
        self.layout = random_layout(rng, self.dtype, shape)
        if self.dtype in PACKED:
            self.layout = Layout(self.dtype, (math.prod(shape),), [1])
        self.shape = shape

    def tensor(self, tb, memory):
        fields = self.parameters.fields() if self.parameters else {}
        if self.dtype in PACKED:
            return tb.tensor_over(self._bytes(memory), self.dtype, self.shape, **fields)
        return tb.wrap(self.layout.over(memory), **fields)

    def load(self, memory):
        if self.dtype in PACKED:
            return reference.unpack(self._bytes(memory), self.dtype, self.shape)
        return self.layout.over(memory)

    def store(self, memory, values):
        if self.dtype in PACKED:
            reference.store_packed(memory, self.layout.lowest_byte, values)
        else:
            self.layout.assign(memory, values.tobytes())

    def _bytes(self, memory):
        return memory[self.layout.lowest_byte :]


def random_scale_and_bias(rng, shape):
    axis = int(rng.integers(max(len(shape), 1)))
    grid = along(axis, shape) if rng.random() < 0.8 else []
    names = pick(rng, [["scales"], ["biases"], ["scales", "biases"]])
    return {"axis": axis} | {name: rng.normal(size=grid).astype(FLOAT32) for name in names}


def check_random_copy(tb, rng, shape):
    from_quantized, scaled, to_quantized = (int(rng.integers(1, 8)) >> np.arange(3)) & 1
    # The exact reference for wide sources is slow.
    source = End(rng, shape, from_quantized, [FLOAT32] * 8 + [t for t in REAL if t.itemsize <= 2])
    target = End(rng, shape, to_quantized, [FLOAT32] * 8 + TYPES)
    if rng.random() < 0.8:
        target.layout.lowest_byte += source.layout.end
    memory = random_bytes(rng, max(source.layout.end, target.layout.end) + 16)
    if source.dtype.itemsize == 4 and not from_quantized:
        source.store(memory, rng.normal(0, 50, shape).astype(source.dtype))
    affine = random_scale_and_bias(rng, shape) if scaled else {}
    saturate, ties_away, flushing = (bool(flag) for flag in rng.integers(2, size=3))

    values = source.load(memory)
    if from_quantized:
        values = dequantize(values, source.parameters)
    is_wide = scaled and any(end.dtype in WIDE and not end.parameters for end in (source, target))
    values = reference.convert(values, FLOAT64 if is_wide else FLOAT32)
    if scaled:
        with np.errstate(all="ignore"):
            values = np.asarray(values * affine.get("scales", 1) + affine.get("biases", 0))
    if to_quantized:
        values = reference.convert(values, FLOAT32)
        values = quantize(values, target.dtype, target.parameters, ties_away)
    elif saturate and target.dtype == values.dtype:
        values = np.where(np.isnan(values), values, np.nan_to_num(values))
    else:
        values = reference.convert(values, target.dtype, saturate)
    expected = memory.copy()
    target.store(expected, values)

    tensors = target.tensor(tb, memory), source.tensor(tb, memory)
    settings = options(SATURATE * saturate | TIES_AWAY * ties_away, **affine)
    with flush_to_zero(flushing):
        tb.CopyTensorWithOptions(*tensors, settings)
    assert np.array_equal(memory, expected), (vars(source), vars(target), affine)


def test_any_stages_types_and_layouts(paths, rng):
    for tb, _ in itertools.product(paths.values(), range(500)):
        if math.prod(shape := random_shape(rng)) > 0:
            check_random_copy(tb, rng, shape)


@pytest.mark.parametrize("shape", WIDE_SHAPES, ids=str)
def test_shapes_that_span_many_tiles(paths, rng, shape):
    for tb, _ in itertools.product(paths.values(), range(30)):
        check_random_copy(tb, rng, shape)


def test_wide_sources_become_float32_before_quantizing(tb):
    # In float64 these are just past a tie.
    values = np.array([0.5 + 2.0**-40, 2.5 + 2.0**-40])
    assert converted(tb, values, "int8", target=Parameters(1, 0)).tolist() == [0, 2]


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64", "float64"])
def test_scale_and_bias_keep_the_digits_of_wide_types(tb, dtype):
    values = np.array([1700000001, 2**24 + 1], dtype)
    assert_same_bits(converted(tb, values, dtype, biases=1), values + 1)


def test_scales_and_biases_may_be_doubles(tb, rng):
    values, scales, biases = rng.normal(size=(3, 700)), rng.normal(size=700), rng.normal(size=700)
    settings = sized(c_type("TB_CopyOptions"), count=700, axis=1)
    settings.double_scales = c_array(scales, c_double)
    settings.double_biases = c_array(biases, c_double)
    for dtype in FLOAT32, FLOAT64:
        source, result = values.astype(dtype), tb.tensor(dtype, values.shape)
        tb.CopyTensorWithOptions(result, tb.wrap(source), settings)
        assert_same_bits(tb.array(result), source * scales.astype(dtype) + biases.astype(dtype))
    settings.scales = c_array(scales, c_float)
    with pytest.raises(Error, match="scales is set both"):
        tb.CopyTensorWithOptions(result, tb.wrap(source), settings)


@pytest.mark.parametrize(
    ("scale", "zero_point", "field"), [(0, 1, "scales"), (-2, 1, "scales"), (2, 128, "zero_points")]
)
def test_odd_parameters_dequantize_but_cannot_quantize(tb, scale, zero_point, field):
    parameters, integers = Parameters(FLOAT32.type(scale), np.int64(zero_point)), np.int8([-128, 7])
    actual = converted(tb, integers, FLOAT32, source=parameters)
    assert actual.tolist() == ((integers.astype(int) - zero_point) * scale).tolist()
    with pytest.raises(Error, match=f"cannot quantize: quantization.{field}"):
        converted(tb, np.ones(2), "int8", target=parameters)


@pytest.mark.parametrize("flag", ["MEMORY_ZEROED", "MEMORY_SHARED"])
@pytest.mark.parametrize("dtype", dtypes("int4 uint8 int32"), ids=str)
def test_a_new_tensor_of_zeros_dequantizes_to_zeros(tb, dtype, flag):
    flags = constant(flag) | constant("MEMORY_READ_ONLY")
    tensor = tb.tensor(dtype, [2, 6], flags=flags, quantization=quantization([1, 2], [3, 7]))
    assert_same_bits(tb.array(tb.clone(tensor, FLOAT32)), np.zeros((2, 6), FLOAT32))


def test_requantizing_in_place(tb, rng):
    dtype, shape = np.dtype(np.int8), (70, 90)
    for _ in range(20):
        layout = Layout(dtype, shape, distinct_strides(rng, shape))
        values = layout.over(random_bytes(rng, layout.end))
        old, new = (random_parameters(rng, dtype, shape) for _ in range(2))
        expected = quantize(dequantize(values, old), dtype, new)
        tb.CopyTensor(tb.wrap(values, **new.fields()), tb.wrap(values, **old.fields()), 0)
        assert_same_bits(values, expected)


def test_equal_parameters_copy_the_bits(tb):
    # A trip through float32 would round these.
    values, same = np.arange(2**30, 2**30 + 6, dtype=np.int32), Parameters(0.1, 7)
    assert_same_bits(converted(tb, values, values.dtype, same, same), values)


def test_equal_scales_with_other_zero_points_are_requantized(tb):
    source, target = np.array([-3, 0, 125], np.int8), np.zeros(3, np.int8)
    tb.CopyTensor(tb.wrap(target, scale=0.5, zero_point=5), tb.wrap(source, scale=0.5), 0)
    assert target.tolist() == [2, 5, 127]


def test_a_clone_keeps_the_quantization_with_the_type(tb, rng):
    values = reference.random_values(rng, np.dtype(np.int8), (40, 6)).T
    parameters = Parameters(rng.uniform(1, 2, (6, 3)), rng.integers(9, size=(6, 3)), 1, 16)
    tensor = tb.wrap(values, **parameters.fields())
    same, plain = tb.clone(tensor, np.int8), tb.clone(tensor, np.int16)
    assert_same_bits(tb.array(same), values)
    assert_same_bits(tb.array(tb.clone(same, FLOAT32)), dequantize(values, parameters))
    assert_same_bits(tb.array(plain), dequantize(values, parameters).astype(np.int16))
    assert not tb.spec(plain).quantization


def test_a_block_type_is_scaled_and_quantized(tb, rng):
    # Q8_0 is a float16 unit and 32 int8. Rows straddle the pieces in which it is decoded.
    shape = (50, 160)
    blocks = np.zeros(250, [("unit", np.float16), ("steps", np.int8, 32)])
    blocks["unit"], blocks["steps"] = rng.random(250), rng.integers(-128, 128, (250, 32))
    values = (blocks["unit"].astype(FLOAT32)[:, None] * blocks["steps"]).reshape(shape)
    source = tb.tensor_over(blocks.view(np.uint8), constant("GGML_Q8_0"), shape)
    scales, dtype = rng.normal(size=(50, 1)).astype(FLOAT32), np.dtype("int4")
    for _ in range(20):
        parameters = random_parameters(rng, dtype, shape)
        target = tb.tensor(dtype, shape, **parameters.fields())
        tb.CopyTensorWithOptions(target, source, options(scales=scales))
        assert_same_bits(tb.array(target), quantize(values * scales, dtype, parameters))


@pytest.mark.parametrize("max_threads", [1, 0])
def test_an_image_is_normalized(paths, rng, max_threads):
    image = rng.integers(256, size=(1080, 1920, 3), dtype=np.uint8).transpose(2, 0, 1)
    scales, biases = rng.normal(size=(2, 3, 1, 1)).astype(FLOAT32)
    expected = image * scales + biases
    for tb in paths.values():
        result = converted(
            tb, image, FLOAT32, scales=scales, biases=biases, max_threads=max_threads
        )
        assert np.array_equal(result, expected)


@pytest.mark.parametrize(
    ("dtype", "shape", "axis", "block_size"),
    [
        ("int8", (1201, 4099), 0, 0),
        ("uint8", (3, 301, 1100), 2, 0),
        ("int4", (1030, 1100), 1, 32),
        ("int4", (1031, 1101), 0, 48),
    ],
)
def test_copies_that_threads_share(tb, rng, dtype, shape, axis, block_size):
    dtype, grid = np.dtype(dtype), list(shape) if block_size else along(axis, shape)
    grid[axis] = math.ceil(shape[axis] / max(block_size, 1))
    parameters = Parameters(rng.uniform(0.1, 1, grid), rng.integers(4, size=grid), axis, block_size)
    values = rng.standard_normal(shape, FLOAT32)
    integers = converted(tb, values, dtype, target=parameters)
    assert np.array_equal(integers, quantize(values, dtype, parameters))
    result = converted(tb, integers, FLOAT32, parameters)
    assert np.array_equal(result, dequantize(integers, parameters))


def test_refusals_change_nothing(tb):
    target = np.zeros((2, 3), np.complex64)
    real, both = tb.wrap(np.ones((2, 3), FLOAT32)), tb.wrap(np.ones_like(target))
    for words, source, settings in [
        ("count is 2.* 3 for axis 1", real, options(scales=[1, 2], axis=1)),
        ("axis is 2", real, options(biases=[1, 2], axis=2)),
        ("axis is -3", real, options(biases=[1, 2, 3], axis=-3)),
        ("imaginary", both, options(scales=2)),
    ]:
        with pytest.raises(Error, match=words) as error:
            tb.CopyTensorWithOptions(tb.wrap(target), source, settings)
        assert error.value.code == INVALID_ARGUMENT
        assert not target.any()
