"""Every pair of element types, on every instruction set."""

import itertools

import ml_dtypes
import numpy as np
import pytest
import reference
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, Error
from reference import COMPLEX, FLOATS, INTEGERS, TYPES, assert_same_bits, bits_of, codes


def every_value(dtype):
    return np.arange(2 ** bits_of(dtype)).astype(f"u{dtype.itemsize}").view(dtype)


def turning_points(rng, target):
    """The float64 values at which a conversion's result changes."""
    if target not in FLOATS + COMPLEX:
        powers = 2.0 ** np.arange(65)
        return np.concatenate([[0.5], powers - 1, powers, powers + 1])
    part = ml_dtypes.finfo(target).dtype
    info = ml_dtypes.finfo(part)
    ends = np.array([0, info.smallest_subnormal, info.smallest_normal, info.max], np.float64)
    some = every_value(part) if info.bits <= 8 else reference.random_values(rng, part, [200])
    # Integer sources meet ties only among large values, which random bits seldom give.
    large = np.ldexp(rng.uniform(1, 2, 64), np.arange(64)).astype(part)
    values = np.abs(np.concatenate([ends, some.astype(np.float64), large.astype(np.float64)]))
    values = values[np.isfinite(values)]
    exponents = np.maximum(np.frexp(np.maximum(values, 2.0**info.minexp))[1] - 1, info.minexp)
    return np.concatenate([values, values + np.ldexp(0.5, exponents - info.nmant)])


def hard_values(rng, source, target):
    """All values of a narrow type; otherwise those at and beside each turning point, and more."""
    if bits_of(source) <= 16:
        return every_value(source)
    if source in COMPLEX:
        parts = hard_values(rng, np.finfo(source).dtype, target)
        return np.stack([parts, parts[::-1]], axis=1).view(source).reshape(-1)
    with np.errstate(all="ignore"):
        points = turning_points(rng, target)
        if source in INTEGERS:
            info = np.iinfo(source)
            centres = {int(point) for point in points if point <= 2**64}
            near = {sign * c + step for c in centres for sign in (1, -1) for step in (-1, 0, 1)}
            near = np.array(sorted(n for n in near if info.min <= n <= info.max), source)
        else:
            points = np.concatenate([points, [np.inf, np.nan]]).astype(source)
            near = np.concatenate([np.nextafter(points, 0), points, np.nextafter(points, np.inf)])
            near = np.concatenate([near, -near])
    return np.concatenate([near, reference.random_values(rng, source, [300])])


def test_the_types_are_those_of_the_library(tb):
    ids = itertools.takewhile(lambda id: id != -1, map(tb.TypeAt, itertools.count()))
    names = [tb.TypeName(id).decode() for id in ids]
    # test_gguf.py has the block types. The last three do not convert.
    expected = [dtype.name for dtype in TYPES] + ["string", "resource", "variant"]
    assert sorted(name for name in names if not name.startswith("ggml_")) == sorted(expected)


@pytest.mark.parametrize("target", TYPES, ids=str)
@pytest.mark.parametrize("source", TYPES, ids=str)
def test_pair(paths, rng, source, target):
    values = hard_values(rng, source, target)
    if reference.is_refused(source, target):
        with pytest.raises(Error, match=f"{source} to {target}") as error:
            paths["baseline"].convert(values, target)
        assert error.value.code == INVALID_ARGUMENT
        return
    for saturate in (False, True):
        expected = reference.convert(values, target, saturate)
        for isa, tb in paths.items():
            assert_same_bits(tb.convert(values, target, saturate), expected, (isa, saturate))


@pytest.mark.parametrize("target", reference.SMALL_FLOATS, ids=str)
def test_float32_matches_astype_around_every_tie(paths, target):
    # Every sign, exponent and top of the mantissa, with the low bits at and beside each tie.
    high = np.arange(2**20, dtype=np.uint32) << 12
    values = np.concatenate([high - 1, high, high + 1]).view(np.float32)
    with np.errstate(all="ignore"):
        expected = values.astype(target)
    for isa, tb in paths.items():
        assert_same_bits(tb.convert(values, target), expected, isa)


def test_bfloat16_rounds_ties_to_even_and_keeps_nan(paths):
    bits = np.array([0x3F808000, 0x3F818000, 0x7F800100, 0x7FFFFFFF], np.uint32)
    for tb in paths.values():
        # Runs of each are long enough for whole vectors.
        result = tb.convert(bits.repeat(64).view(np.float32), ml_dtypes.bfloat16)
        assert codes(result).tolist() == np.repeat([0x3F80, 0x3F82, 0x7FC0, 0x7FC0], 64).tolist()


def test_e4m3fn_overflows_to_nan_unless_saturating(paths):
    values = np.array([460, 464, 470, -600], np.float32)
    for tb in paths.values():
        assert codes(tb.convert(values, "float8_e4m3fn")).tobytes().hex() == "7e7e7fff"
        assert codes(tb.convert(values, "float8_e4m3fn", True)).tobytes().hex() == "7e7e7efe"


def test_wide_sources_are_rounded_once(tb):
    # Each is just over a tie of bfloat16, by less than float32 can hold.
    assert tb.convert(np.array(1 + 2.0**-8 + 2.0**-40), "bfloat16").item() == 1 + 2.0**-7
    assert tb.convert(np.array(2**62 + 2**54 + 1), "bfloat16").item() == 2**62 + 2**55


def test_an_unknown_instruction_set_is_named(load_library):
    with pytest.raises(Error, match='TENSORBUF_ISA is "avx3"') as error:
        load_library("avx3")
    assert error.value.code == FAILED_PRECONDITION
