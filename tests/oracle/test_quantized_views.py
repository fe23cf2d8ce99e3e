"""The parameters of quantized tensors: checked, carried through views, and never dropped."""

import collections
import ctypes
import math

import ml_dtypes
import numpy as np
import pytest
from files import fails
from layouts import pick, random_array, random_shape
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, Error, quantization
from reference import assert_same_bits, dtypes
from views import VIEWS


def parameter_shape(shape, axis, block_size):
    """That of the scales, with 1 where an axis shares them."""
    if block_size:
        return [-(-dim // block_size) if i == axis else dim for i, dim in enumerate(shape)]
    return [dim if i == axis else 1 for i, dim in enumerate(shape)]


def dequantize(integers, scales, zero_points, axis, block_size):
    """`axis` is None for per-tensor parameters."""

    def spread(parameters):
        shaped = np.reshape(parameters, parameter_shape(integers.shape, axis, block_size))
        return (
            shaped.take(np.arange(integers.shape[axis]) // block_size, axis)
            if block_size
            else shaped
        )

    differences = (integers.astype(np.int64) - spread(zero_points)).astype(np.float32)
    return np.asarray(differences * spread(scales).astype(np.float32))


def parameters_of(tb, tensor):
    fields = tb.spec(tensor).quantization[0]
    axis = None if fields.count == 1 and fields.block_size == 0 else fields.axis
    assert axis is not None or fields.axis == 0
    return (
        fields.scales[: fields.count],
        fields.zero_points[: fields.count],
        axis,
        fields.block_size,
    )


def random_quantized(tb, rng, form):
    """A tensor of any strides, its integers, and the values that they stand for."""
    shape = random_shape(rng) or (4,)
    integers = random_array(rng, pick(rng, dtypes("int8 uint8 int16")), shape)
    axis = None if form == "tensor" else int(rng.integers(len(shape)))
    block_size = pick(rng, [1, 2, 2, 3, 4, 8]) if form == "block" else 0
    count = math.prod(parameter_shape(shape, axis, block_size))
    scales, zero_points = (
        rng.uniform(0.1, 9, count).astype(np.float32),
        rng.integers(100, size=count),
    )
    tensor = tb.wrap(
        integers, quantization=quantization(scales, zero_points, axis or 0, block_size)
    )
    return tensor, integers, dequantize(integers, scales, zero_points, axis, block_size)


def may_refuse(view, integers, axis, block_size):
    """Whether the view merges or splits the quantized axis, or breaks up or repeats its blocks."""
    if axis is None:
        return False
    dim = integers.shape[axis]
    if view.function == "Reshape":
        before, shape = math.prod(integers.shape[:axis]), view.in_numpy(integers).shape
        is_kept = any(d == dim and math.prod(shape[:i]) == before for i, d in enumerate(shape))
        # In an empty tensor there is no telling where an axis has gone.
        return not is_kept or integers.size == 0
    if view.function == "Broadcast":
        return block_size > 0 and view.in_numpy(integers).size != integers.size
    if block_size < 2 or view.function not in ("Slice", "Index", "SliceAxes"):
        return False
    if view.function == "SliceAxes":
        start, count, step = (numbers[axis] for numbers in view.arguments[:3])
    elif view.arguments[0] % integers.ndim != axis:
        return False
    elif view.function == "Index":
        return dim > 1
    else:
        _, start, count, step = view.arguments
    ends_a_block = (start + count) % block_size == 0 or start + count == dim
    return not (step == 1 and start % block_size == 0 and ends_a_block)


@pytest.mark.parametrize("form", ["tensor", "channel", "block"])
def test_a_view_stands_for_the_same_values_or_has_a_reason_not_to(tb, rng, form):
    made = collections.Counter()
    for _ in range(300):
        tensor, integers, values = random_quantized(tb, rng, form)
        for _ in range(4):
            view = pick(rng, VIEWS)(rng, integers.shape)
            try:
                result = view and view.take(tb, tensor, integers)
            except Error as error:
                assert error.code == FAILED_PRECONDITION, error
                assert may_refuse(view, integers, *parameters_of(tb, tensor)[2:]), error
                continue
            if result:
                (tensor, integers), values = result, view.in_numpy(values.copy())
                made[view.function] += 1
                assert_same_bits(dequantize(tb.array(tensor), *parameters_of(tb, tensor)), values)
                assert_same_bits(tb.array(tb.clone(tensor, np.float32)), values)
    assert len(made) == len(VIEWS)
    assert min(made.values()) > 30


def test_rows_of_packed_blocks_are_sliced(tb, rng):
    integers = rng.integers(-8, 8, (4, 8)).astype(ml_dtypes.int4)
    scales = rng.uniform(1, 2, (4, 2))
    tensor = tb.wrap(integers, quantization=quantization(scales, None, 1, 4))
    rows = tb.array(tb.clone(tb.make(tb.Slice, tensor, 0, 1, 2, 1), np.float32))
    assert_same_bits(rows, dequantize(integers, scales, [0] * 8, 1, 4)[1:3])


def test_the_scale_and_zero_point_are_short_for_per_tensor_parameters(tb):
    short = tb.tensor(np.uint8, [2], scale=0.25, zero_point=128)
    assert parameters_of(tb, short) == ([0.25], [128], None, 0)
    spec = tb.spec(tb.tensor(np.int8, [2], quantization=quantization(0.1, -3)))
    assert (spec.scale, spec.zero_point) == (np.float32(0.1), -3)
    assert tb.spec(tb.make(tb.NewTensorFromSpec, spec, 0)).scale == spec.scale
    per_channel = tb.make(tb.WithQuantization, short, quantization([1, 2]))
    assert parameters_of(tb, per_channel) == ([1, 2], [0, 0], 0, 0)
    assert (tb.spec(per_channel).scale, tb.spec(per_channel).zero_point) == (0, 0)
    assert tb.TensorData(per_channel) == tb.TensorData(short)


@pytest.mark.parametrize(
    ("field", "parameters"),
    [
        *(("scales[1]", ([1, bad],)) for bad in (math.inf, math.nan)),
        ("count", ([1, 1, 1],)),
        ("count", ([],)),
        ("count", ([1] * 2, None, 1, 2)),
        ("axis", ([1, 1], None, 2)),
        ("axis", ([1, 1], None, -1)),
        ("block_size", ([1, 1], None, 0, -1)),
    ],
)
def test_an_inconsistent_parameter_is_named(tb, field, parameters):
    with fails(INVALID_ARGUMENT, field):
        tb.tensor(np.int8, [2, 3], quantization=quantization(*parameters))
    with fails(INVALID_ARGUMENT, field):
        tb.make(tb.WithQuantization, tb.tensor(np.int8, [2, 3]), quantization(*parameters))


@pytest.mark.parametrize(
    ("field", "dtype", "fields"),
    [
        *(("scale", np.int8, {"scale": bad}) for bad in (math.nan, 1e300, 1e-300)),
        ("zero_point", np.uint64, {"scale": 1, "zero_point": -1}),
        ("zero_point", np.int8, {"zero_point": 1}),
        ("scale", np.int8, {"scale": 2, "quantization": quantization(1)}),
        ("float32", np.float32, {"scale": 1}),
        ("bool", bool, {"quantization": quantization(1)}),
    ],
)
def test_so_is_a_bad_scale_zero_point_or_type(tb, field, dtype, fields):
    with fails(INVALID_ARGUMENT, field):
        tb.tensor(dtype, [2], **fields)


def test_only_the_raw_view_is_exported(tb, tmp_path):
    integers = np.array([1, -2], np.int8)
    tensor = tb.wrap(integers, scale=0.5, name=b"w")
    path, arrow_struct = tmp_path / "a.npy", ctypes.create_string_buffer(80)
    for function, *arguments in [
        (tb.ToDLPack, tensor, ctypes.c_void_p()),
        (tb.ToLegacyDLPack, tensor, ctypes.c_void_p()),
        (tb.ToArrow, tensor, 0, arrow_struct, ctypes.create_string_buffer(80)),
        (tb.filled, tb.ToTensorProto, tensor),
        (tb.make, tb.Bitcast, tensor, tb.type_id(np.uint8)),
        (tb.SaveFile, bytes(path), ctypes.c_uint64(tensor), 1, 0),
        (tb.SaveFile, bytes(tmp_path / "a.safetensors"), ctypes.c_uint64(tensor), 1, 0),
    ]:
        with fails(FAILED_PRECONDITION, "quantized"):
            function(*arguments)
    assert not list(tmp_path.iterdir())

    raw = tb.make(tb.RawView, tensor)
    assert not tb.spec(raw).quantization
    assert tb.TensorData(raw) == tb.TensorData(tensor)
    tb.SaveFile(bytes(path), ctypes.c_uint64(raw), 1, 0)
    assert_same_bits(np.load(path), integers)
