"""Signatures, resizing, names, variables, and tensors that are only a description."""

import ctypes
import itertools

import gguf
import numpy as np
import pytest
from files import fails
from layouts import pick, random_array, random_shape
from library import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    READ_ONLY,
    STRING,
    UNKNOWN,
    c_array,
    constant,
    quantization,
)
from reference import PACKED, assert_same_bits, dtypes, random_values

DATALESS = constant("TENSOR_DATALESS")
UNKNOWN_RANK = constant("TENSOR_UNKNOWN_RANK")
VARIABLE = constant("TENSOR_VARIABLE")


def resize(tb, tensor, dims):
    return tb.make(tb.Resize, tensor, c_array(dims), len(dims))


def resized(array, shape, fill=0):
    result = np.full(shape, fill, array.dtype)
    common = tuple(slice(min(pair)) for pair in zip(array.shape, shape, strict=True))
    result[common] = array[common]
    return result


def unique_name(tb, tensor):
    text = ctypes.create_string_buffer(tb.TensorUniqueName(tensor, None, 0) + 1)
    tb.TensorUniqueName(tensor, text, len(text))
    return text.value


def test_shapes_are_compatible_if_some_shape_fits_both(tb):
    def shapes(dims):
        return [shape for rank in range(3) for shape in itertools.product(dims, repeat=rank)]

    def fitting(partial):
        if partial is None:
            return set(shapes([0, 1, 2]))
        return set(itertools.product(*([0, 1, 2] if dim == UNKNOWN else [dim] for dim in partial)))

    def arguments(partial):
        return (None, UNKNOWN) if partial is None else (c_array(partial), len(partial))

    for first, second in itertools.product([None, *shapes([UNKNOWN, 0, 1, 2])], repeat=2):
        answer = tb.ShapesAreCompatible(*arguments(first), *arguments(second))
        assert answer == bool(fitting(first) & fitting(second)), (first, second)
    assert tb.ShapesAreCompatible(c_array([-2]), 1, c_array([1]), 1) == -1


def test_resizing_leaves_a_view_as_it_was_and_keeps_fixed_dims(tb):
    tensor = tb.tensor(np.float32, [1, 3], signature=[UNKNOWN, 3])
    tb.array(tensor)[:] = 1, 2, 3
    view = tb.array(tb.make(tb.Index, tensor, 0, 0))
    large = resize(tb, tensor, [4096, 3])
    assert (tb.shape(large), tb.signature(large)) == ((4096, 3), [UNKNOWN, 3])
    tb.array(large)[:] = 9
    with fails(FAILED_PRECONDITION, "dims"):
        resize(tb, large, [1, 4])
    assert view.tolist() == [1, 2, 3]


def test_resizing_keeps_the_common_positions_and_zeroes_the_rest(tb, rng):
    for _ in range(400):
        dtype, shape = pick(rng, dtypes("int4 uint2 uint8 float16 complex128")), random_shape(rng)
        array = (random_values if dtype in PACKED else random_array)(rng, dtype, shape)
        signature = [pick(rng, [UNKNOWN, dim]) for dim in shape]
        dims = [int(rng.integers(6)) if dim == UNKNOWN else dim for dim in signature]
        tensor = tb.wrap(array, signature=signature, name=b"x")
        result = resize(tb, tensor, dims)
        assert_same_bits(tb.array(result), resized(array, dims), (shape, dims))
        assert (tb.TensorName(result), tb.spec(result).is_contiguous) == (b"x", 1)
        assert tb.signature(result) == (signature if UNKNOWN in signature else None)
        assert tb.SharesRoot(result, tensor) == 0


def test_only_an_unknown_rank_may_change(tb):
    for signature in None, [UNKNOWN, UNKNOWN]:
        with fails(FAILED_PRECONDITION):
            resize(tb, tb.tensor(np.int8, [2, 3], signature=signature), [6])
    with fails(FAILED_PRECONDITION):
        resize(tb, tb.tensor(np.int8, [2, 3]), [3, 3])
    result = resize(tb, tb.tensor(np.int8, [2, 3], flags=UNKNOWN_RANK), [4, 1, 5])
    assert (tb.shape(result), tb.signature(result)) == ((4, 1, 5), None)
    assert tb.spec(result).flags == UNKNOWN_RANK


def test_resizing_fills_with_zero_points_and_empty_strings(tb):
    values = np.array([[1, 2]], np.int8)
    per_channel = quantization([0.5, 2], [3, -4], axis=1)
    tensor = tb.wrap(values, signature=[UNKNOWN, UNKNOWN], quantization=per_channel)
    assert tb.array(resize(tb, tensor, [2, 2])).tolist() == [[1, 2], [3, -4]]
    with fails(FAILED_PRECONDITION, "quantiz"):
        resize(tb, tensor, [1, 3])
    blockwise = quantization([1], axis=1, block_size=2)
    with fails(FAILED_PRECONDITION, "quantiz"):
        resize(tb, tb.wrap(values, signature=[UNKNOWN, 2], quantization=blockwise), [2, 2])

    words = tb.tensor(STRING, [2, 2], signature=[UNKNOWN, UNKNOWN], string_capacity=10)
    tb.CopyTensor(words, tb.string_tensor([[b"a", b"bb"], [b"ccc", b"dddd"]]), 0)
    assert tb.strings(resize(tb, words, [3, 1])).tolist() == [[b"a"], [b"ccc"], [b""]]
    assert tb.spec(resize(tb, words, [3, 1])).string_capacity == 10


def test_strings_with_no_position_in_common_keep_only_their_room(tb):
    words = tb.tensor(STRING, [2], flags=UNKNOWN_RANK, string_capacity=3)
    tb.CopyTensor(words, tb.string_tensor([b"a", b"bb"]), 0)
    for result in resize(tb, words, [1, 2]), resize(tb, resize(tb, words, [0]), [2]):
        assert tb.strings(result).ravel().tolist() == [b"", b""]
        assert tb.spec(result).string_capacity == 3
    assert "any rank" in tb.describe(words)


def test_per_axis_scales_fix_the_rank(tb):
    tensor = tb.tensor(np.int8, [2, 3], flags=UNKNOWN_RANK, quantization=quantization([1, 2]))
    with fails(FAILED_PRECONDITION, "other scales"):
        resize(tb, tensor, [2, 3, 1])


def test_blocks_are_resized_and_reset_whole(tb, rng):
    kind = gguf.GGMLQuantizationType.Q8_0
    blocks = gguf.quantize(rng.normal(size=(2, 64)).astype(np.float32), kind)
    values = gguf.dequantize(blocks, kind)
    fields = {"signature": [UNKNOWN, UNKNOWN], "flags": VARIABLE}
    tensor = tb.tensor_over(blocks, constant("GGML_Q8_0"), values.shape, **fields)
    for dims in [3, 32], [1, 96]:
        result = tb.clone(resize(tb, tensor, dims), np.float32)
        assert_same_bits(tb.array(result), resized(values, dims))
    tb.ResetVariable(tb.make(tb.Index, tensor, 0, 1))
    assert_same_bits(gguf.dequantize(blocks, kind), resized(values[:1], values.shape))


@pytest.mark.parametrize(
    "fields",
    [
        {"signature": [UNKNOWN, 4]},
        {"signature": [-2, 3]},
        {"signature": [UNKNOWN, 3], "flags": UNKNOWN_RANK},
    ],
)
def test_a_signature_must_fit_the_dims(tb, fields):
    with fails(INVALID_ARGUMENT, "signature"):
        tb.tensor(np.int8, [2, 3], **fields)


def test_views_and_clones_carry_the_signature(tb):
    tensor = tb.tensor(np.int8, [2, 3, 4], signature=[UNKNOWN, 3, 4])
    for expected, function, *arguments in [
        ([4, 3, UNKNOWN], tb.Transpose, None, 0),
        ([UNKNOWN, 2, 4], tb.Slice, 1, 1, 2, 1),
        ([UNKNOWN, 4], tb.Index, 1, 0),
        (None, tb.Index, 0, 0),
        ([UNKNOWN, 3, 4], tb.Rename, b"y"),
        ([UNKNOWN, 3, 4], tb.CloneTensor, 0, 0),
        (None, tb.Reshape, c_array([6, 4]), 2),
        (None, tb.Broadcast, c_array([5, 2, 3, 4]), 4),
        (None, tb.Bitcast, tb.type_id(np.int32)),
    ]:
        assert tb.signature(tb.make(function, tensor, *arguments)) == expected, function.__name__


def test_unnamed_tensors_get_names_of_their_own(tb):
    tensors = [tb.tensor(np.int8, [1]) for _ in range(100)]
    tensors.append(tb.make(tb.Transpose, tensors[0], None, 0))
    names = [unique_name(tb, tensor) for tensor in tensors]
    assert len(set(names) - {b""}) == len(tensors)
    assert unique_name(tb, tb.make(tb.Retain, tensors[0])) == names[0]
    assert tb.TensorName(tensors[0]) == b""
    assert unique_name(tb, tb.make(tb.Rename, tensors[0], b"w")) == b"w"
    # These are likely to take the old ones' memory.
    tb.release_all()
    assert not {unique_name(tb, tb.tensor(np.int8, [1])) for _ in names} & set(names)


@pytest.mark.parametrize("dtype", dtypes("int4 uint8 int16 int32"))
def test_a_variable_resets_to_its_zero_points(tb, dtype):
    for parameters, expected in [
        (None, 0),
        (quantization(0.5, 3), 3),
        (quantization([1, 2], [4, 5]), [[4], [5]]),
        (quantization([1] * 4, [1, 2, 3, 4], 1, 2), [[1, 1, 2], [3, 3, 4]]),
    ]:
        tensor = tb.tensor(dtype, [2, 3], flags=VARIABLE, quantization=parameters)
        tb.CopyTensor(tb.make(tb.RawView, tensor), tb.wrap(np.full((2, 3), 7)), 0)
        tb.ResetVariable(tensor)
        np.testing.assert_array_equal(tb.array(tensor), np.broadcast_to(expected, (2, 3)))


def test_a_variable_of_strings_resets_to_empty_ones(tb):
    words = tb.tensor(STRING, [2], flags=VARIABLE, string_capacity=3)
    tb.CopyTensor(words, tb.string_tensor([b"a", b"bb"]), 0)
    tb.ResetVariable(words)
    assert (tb.strings(words).tolist(), tb.spec(words).string_capacity) == ([b"", b""], 3)


def test_only_the_elements_of_a_writable_variable_are_reset(tb):
    array = np.ones((2, 3), np.float32)
    variable = tb.wrap(array, flags=VARIABLE)
    for refused in tb.wrap(array), tb.make(tb.RetainReadOnly, variable):
        with fails(FAILED_PRECONDITION):
            tb.ResetVariable(refused)
    tb.ResetVariable(tb.make(tb.Index, variable, 1, 1))
    assert array.tolist() == [[1, 0, 1], [1, 0, 1]]
    assert tb.spec(tb.make(tb.CloneTensor, variable, 0, 0)).flags == VARIABLE


def test_allocation_types_tell_a_constant_from_a_read_only_handle(tb):
    tensor = tb.tensor(np.int8, [2])
    for name, each in [
        ("DYNAMIC", tb.make(tb.RetainReadOnly, tensor)),
        ("PERSISTENT_READ_ONLY", tb.make(tb.CloneTensor, tensor, 0, READ_ONLY)),
        ("CUSTOM", tb.wrap(np.zeros(2))),
    ]:
        assert tb.spec(each).allocation_type == constant("ALLOCATION_" + name), name


def test_a_dataless_tensor_is_viewed_resized_and_allocated(tb):
    fields = {"signature": [UNKNOWN, 3], "name": b"x", "scale": 0.5, "zero_point": 2}
    tensor = tb.tensor(np.int8, [1, 3], flags=DATALESS, **fields)
    huge = tb.make(tb.Transpose, resize(tb, tensor, [2**50, 3]), None, 0)
    assert (tb.shape(huge), tb.TensorByteSize(huge)) == ((3, 2**50), 3 * 2**50)
    for each in tensor, huge:
        assert tb.spec(each).allocation_type == constant("ALLOCATION_NONE")
        assert tb.spec(each).data is tb.TensorData(each) is tb.TensorMutableData(each) is None

    spec = tb.spec(tb.make(tb.NewTensorFromSpec, tb.spec(tensor), 0))
    assert spec.data
    assert (spec.signature[:2], spec.name, spec.scale, spec.zero_point) == tuple(fields.values())


@pytest.mark.parametrize("name", [b"float32", b"int4", b"string", b"resource"])
def test_a_view_of_a_dataless_tensor_is_described_as_it_would_be_allocated(tb, name):
    tensor = tb.tensor(tb.TypeFromName(name), [4, 3], flags=DATALESS)
    spec = tb.spec(tb.make(tb.Transpose, tb.make(tb.Slice, tensor, 0, 2, 2, 1), None, 0))
    alike = tb.spec(tb.tensor(tb.TypeFromName(name), [3, 2], flags=DATALESS))
    assert (spec.strides[:2], spec.byte_offset, spec.byte_size) == ([2, 1], 0, alike.byte_size)


@pytest.mark.parametrize("shape", [[2, 3], [0]])
def test_nothing_reaches_the_bytes_of_a_dataless_tensor(tb, tmp_path, shape):
    tensor = tb.tensor(np.int8, shape, name=b"x", flags=DATALESS | VARIABLE)
    other, scratch = tb.tensor(np.int8, shape), ctypes.create_string_buffer(80)
    size = tb.TensorByteSize(tensor)
    for function, *arguments in [
        (tb.CopyTensor, tensor, other, 0),
        (tb.CopyTensor, other, tensor, 0),
        (tb.TensorRead, tensor, scratch, size),
        (tb.TensorWrite, tensor, scratch, size),
        (tb.TensorWaitForReadReady, tensor, 0, ctypes.c_void_p()),
        (tb.ResetVariable, tensor),
        (tb.ToDLPack, tensor, ctypes.c_void_p()),
        (tb.ToArrow, tensor, 0, scratch, ctypes.create_string_buffer(80)),
        (tb.filled, tb.ToTensorProto, tensor),
        (tb.make, tb.CloneTensor, tensor, 0, 0),
        (tb.make, tb.TensorStorage, tensor),
        (tb.SaveFile, bytes(tmp_path / "a.npy"), ctypes.c_uint64(tensor), 1, 0),
    ]:
        with fails(FAILED_PRECONDITION, "dataless"):
            function(*arguments)


@pytest.mark.parametrize("name", ["RESOURCE", "VARIANT"])
def test_types_without_a_size_are_only_described(tb, name):
    tensor = tb.tensor(constant(name), [2], flags=DATALESS)
    assert (tb.TensorElementCount(tensor), tb.TensorByteSize(tensor)) == (2, 0)
    with fails(INVALID_ARGUMENT, name.lower()):
        tb.make(tb.NewTensorFromSpec, tb.spec(tensor), 0)
    with fails(FAILED_PRECONDITION, "cannot bitcast", name.lower()):
        tb.make(tb.Bitcast, tensor, tb.type_id(np.uint8))
