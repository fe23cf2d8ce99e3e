"""What each conversion should give, from NumPy, ml_dtypes and exact arithmetic."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np


def dtypes(names):
    return [np.dtype(name) for name in names.split()]


BOOL = np.dtype(bool)
INTEGERS = dtypes("int2 int4 int8 int16 int32 int64 uint2 uint4 uint8 uint16 uint32 uint64")
SMALL_FLOATS = dtypes(
    "float16 bfloat16 float8_e5m2 float8_e4m3fn float8_e4m3fnuz float8_e4m3b11fnuz float8_e5m2fnuz"
    " float8_e4m3 float8_e3m4 float8_e8m0fnu float4_e2m1fn"
)
FLOATS = SMALL_FLOATS + dtypes("float32 float64")
COMPLEX = dtypes("complex64 complex128")
TYPES = [BOOL, *INTEGERS, *FLOATS, *COMPLEX]


def bits_of(dtype):
    if dtype in INTEGERS:
        return ml_dtypes.iinfo(dtype).bits
    return ml_dtypes.finfo(dtype).bits if dtype in FLOATS else 8 * dtype.itemsize


PACKED = [dtype for dtype in TYPES if bits_of(dtype) < 8]
UNPACKED = [dtype for dtype in TYPES if dtype not in PACKED]


def is_refused(source, target):
    return source in COMPLEX and target not in COMPLEX


def codes(array):
    """The bits of each value, in row-major order. A complex number is two values."""
    flat = np.ascontiguousarray(array).reshape(-1)
    if array.dtype in PACKED:
        return flat.view(np.uint8) & (2 ** bits_of(array.dtype) - 1)
    return flat.view(f"u{array.itemsize // 2 if array.dtype in COMPLEX else array.itemsize}")


def assert_same_bits(actual, expected, context=""):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    np.testing.assert_array_equal(codes(actual), codes(expected), err_msg=str(context))


def pack(array):
    planes = np.unpackbits(codes(array)[:, None], axis=1, bitorder="little")
    return np.packbits(planes[:, : bits_of(array.dtype)], bitorder="little")


def unpack(data, dtype, shape):
    count, bits = math.prod(shape), bits_of(dtype)
    planes = np.unpackbits(data, bitorder="little")[: count * bits].reshape(count, bits)
    return np.packbits(planes, axis=1, bitorder="little").view(dtype).reshape(shape)


def store_packed(memory, offset, values):
    bits = np.unpackbits(memory, bitorder="little")
    count = values.size * bits_of(values.dtype)
    bits[8 * offset :][:count] = np.unpackbits(pack(values), bitorder="little")[:count]
    memory[:] = np.packbits(bits, bitorder="little")


def random_values(rng, dtype, shape):
    """Uniform over bit patterns, so NaNs and subnormals come up."""
    count = math.prod(shape) * dtype.itemsize
    return (
        rng.integers(2 ** min(bits_of(dtype), 8), size=count, dtype=np.uint8)
        .view(dtype)
        .reshape(shape)
    )


def convert(array, target, saturate=False):
    """The array's values in another type, by the rules of TB_CopyTensor."""
    if array.dtype == target:
        return array.copy()
    with np.errstate(all="ignore"):
        return _convert_flat(np.ascontiguousarray(array).reshape(-1), target, saturate).reshape(
            array.shape
        )


def _convert_flat(values, target, saturate):
    if target in COMPLEX:
        part = np.finfo(target).dtype
        if values.dtype in COMPLEX:
            return _to_float(values.view(values.real.dtype), part, saturate).view(target)
        real = _convert_flat(values, part, saturate)
        return np.stack([real, np.zeros_like(real)], axis=1).view(target)

    if values.dtype == BOOL:
        values = np.minimum(values.view(np.uint8), 1)
    elif values.dtype in SMALL_FLOATS:
        values = values.astype(np.float32)
    elif values.dtype in PACKED:
        values = values.astype(np.int8)

    if target == BOOL:
        return values != 0
    return (_to_integer if target in INTEGERS else _to_float)(values, target, saturate)


def _to_integer(values, target, saturate):
    info = ml_dtypes.iinfo(target)
    if values.dtype.kind == "f":
        whole = np.trunc(np.nan_to_num(values.astype(np.float64)))
        fits = (whole >= float(info.min)) & (whole < float(info.max + 1))
        wide = np.int64 if info.min < 0 else np.uint64
        ends = np.where(whole < 0, wide(info.min), wide(info.max))
        values = np.where(fits, whole.astype(wide), ends)
    elif saturate:
        own = np.iinfo(values.dtype)
        values = values.clip(max(info.min, own.min), min(info.max, own.max))
    low_bits = values.astype(np.uint64) & np.uint64(2**info.bits - 1)
    return low_bits.astype(f"u{target.itemsize}").view(target)


def _to_float(values, target, saturate):
    info = ml_dtypes.finfo(target)
    if values.dtype != np.float32 and values.itemsize > 2:
        # ml_dtypes would round these to float32 first, and then again.
        values = np.array([_round_exactly(value, info) for value in values.tolist()], np.float64)
    values = values.astype(np.float64 if info.bits == 64 else np.float32, copy=False)
    if saturate:
        lowest, highest = values.dtype.type(info.min), values.dtype.type(info.max)
        values = np.where(values < lowest, lowest, np.where(values > highest, highest, values))
    return values.astype(target)


def _round_exactly(value, info):
    """To the precision of a type, ties to even, as if it had no largest value."""
    if value == 0 or not math.isfinite(value):
        return float(value)
    exact = abs(Fraction(value))
    exponent = exact.numerator.bit_length() - exact.denominator.bit_length()
    unit = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    units = round(exact / unit)
    if float(info.min) > 0:  # e8m0 has no zero to round to.
        units = max(units, 1)
    return math.copysign(units * unit if units * unit < 2**1024 else math.inf, value)
