"""A copy with TB_COPY_BROADCAST must do what an assignment does in NumPy."""

import numpy as np
import pytest
from files import fails
from layouts import pick, random_shape
from library import INVALID_ARGUMENT, constant, csr_level, dense_level, quantization, sparsity
from reference import TYPES, assert_same_bits, convert, dtypes, is_refused, random_values
from test_quantized import dequantize, options, random_parameters

BROADCAST = constant("COPY_BROADCAST")


def shapes(rng):
    """A target's shape, and a source's that NumPy takes for it."""
    target = random_shape(rng)
    source = [1 if rng.random() < 0.4 else dim for dim in target]
    if rng.random() < 0.3:
        return target, (1, 1, *source)
    return target, tuple(source[rng.integers(len(source) + 1) :])


def assigned(shape, values):
    result = np.empty(shape, values.dtype)
    result[...] = values
    return result


def copied(tb, source, dtype, shape, **fields):
    target = tb.tensor(dtype, shape, **fields)
    tb.CopyTensor(target, source, BROADCAST)
    return tb.array(target)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_values_of_every_type_are_repeated(tb, rng, dtype):
    targets = [target for target in TYPES if not is_refused(dtype, target)]
    for _ in range(40):
        (shape, source_shape), target = shapes(rng), pick(rng, [dtype, pick(rng, targets)])
        values = random_values(rng, dtype, source_shape)
        expected = assigned(shape, convert(values, target))
        assert_same_bits(copied(tb, tb.wrap(values), target, shape), expected)


@pytest.mark.parametrize("dtype", dtypes("int4 uint4 int2 int8 uint8 int32"), ids=str)
def test_quantized_values_are_repeated_with_their_parameters(tb, rng, dtype):
    for _ in range(150):
        shape, source_shape = shapes(rng)
        integers = random_values(rng, dtype, source_shape)
        parameters = random_parameters(rng, dtype, source_shape)
        source = tb.wrap(integers, **parameters.fields())
        expected = assigned(shape, dequantize(integers, parameters))
        assert_same_bits(copied(tb, source, np.float32, shape), expected)


def test_integers_under_equal_parameters_stay_exact(tb):
    integers, fields = np.int32([2**31 - 1, 2**24 + 1]), {"quantization": quantization(0.3)}
    result = copied(tb, tb.wrap(integers, **fields), np.int32, (3, 2), **fields)
    assert_same_bits(result, assigned((3, 2), integers))


def test_sparse_values_and_strings_are_repeated(tb):
    stored = sparsity([dense_level(1), csr_level([0, 2], [0, 3])])
    source = tb.sparse(np.float32([5, 7]), (1, 4), stored)
    for shape in (3, 4), (4,):
        expected = assigned(shape, np.float32([[5, 0, 0, 7]]))
        assert_same_bits(copied(tb, source, np.float32, shape), expected)
    words = tb.tensor(constant("STRING"), (2, 2), string_capacity=6)
    tb.CopyTensor(words, tb.string_tensor([b"a", b"bc"]), BROADCAST)
    assert tb.strings(words).tolist() == [[b"a", b"bc"]] * 2


def test_a_source_inside_the_target_is_read_first(tb):
    values = np.arange(9.0).reshape(3, 3)
    expected = assigned((3, 3), values[:, 0])
    tb.CopyTensor(tb.wrap(values), tb.wrap(values[:, 0]), BROADCAST)
    assert_same_bits(values, expected)


def test_negative_axes_count_from_the_end_of_their_own_tensor(tb):
    integers, scales, biases = np.int8([1, 2, 3]), np.float32([2, 4, 8]), np.float32([10, 20])
    source = tb.wrap(integers, quantization=quantization(scales, axis=-1))
    assert tb.spec(source).quantization[0].axis == 0
    target = np.zeros((2, 3), np.float32)
    tb.CopyTensorWithOptions(tb.wrap(target), source, options(BROADCAST, biases=biases, axis=-2))
    assert_same_bits(target, integers * scales + biases[:, None])


@pytest.mark.parametrize("source_shape", [(2,), (3, 1), (2, 2, 3), (0,), (2, 1, 1)])
def test_what_numpy_refuses_is_refused_and_changes_nothing(tb, source_shape):
    target, values = np.zeros((2, 3)), np.ones(source_shape)
    with pytest.raises(ValueError, match="broadcast"):
        target[...] = values
    with fails(INVALID_ARGUMENT, "cannot be broadcast"):
        tb.CopyTensor(tb.wrap(target), tb.wrap(values), BROADCAST)
    assert not target.any()
