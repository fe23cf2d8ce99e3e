"""String tensors, against NumPy's arrays of bytes objects."""

import ctypes
import math

import numpy as np
import pytest
from files import fails
from layouts import pick, random_shape
from library import (
    DATA_LOSS,
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    OUT_OF_RANGE,
    STRING,
    CopyOptions,
    Error,
    c_array,
    sized,
    string_arguments,
)
from views import VIEWS


def random_strings(rng, shape):
    strings = [rng.bytes(pick(rng, [0, 1, 2, 9])) for _ in range(math.prod(shape))]
    return np.array(strings, object).reshape(shape)


def write(tb, tensor, strings):
    tb.TensorWriteStrings(tensor, *string_arguments(strings))


def tflite_form(strings):
    """The count, then where each string starts and the last one ends, then the bytes."""
    offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
    return np.array([len(strings), *offsets], "<i4").tobytes() + b"".join(strings)


def test_any_bytes_outlive_the_first_handle(tb):
    strings = [b"", b"a\0b", bytes(range(250)) * 4]
    first = ctypes.c_uint64()
    tb.NewStringTensor(c_array([3]), 1, *string_arguments(strings), first)
    second = tb.make(tb.Retain, first)
    tb.Release(first)
    assert tb.strings(second).tolist() == strings


def test_without_lengths_each_string_ends_at_its_nul(tb):
    pointers, _ = string_arguments([b"a\0b", b""])
    tensor = tb.make(tb.NewStringTensor, c_array([2]), 1, pointers, None)
    assert tb.strings(tensor).tolist() == [b"a", b""]
    pointers[1] = None
    with fails(INVALID_ARGUMENT, "strings[1]"):
        tb.make(tb.NewStringTensor, c_array([2]), 1, pointers, None)


def test_the_raw_bytes_are_offsets_and_then_the_room(tb):
    tensor = tb.tensor(STRING, [2], string_capacity=5)
    assert tb.strings(tensor).tolist() == [b"", b""]
    write(tb, tensor, [b"ab", b"cde"])
    expected = np.array([0, 2, 5], np.int64).tobytes() + b"abcde"
    assert tb.array(tb.make(tb.RawView, tensor)).tobytes() == expected
    assert (tb.TensorByteSize(tensor), tb.spec(tensor).string_capacity) == (len(expected), 5)
    assert tb.spec(tensor).data is tb.TensorData(tensor) is None


def test_views_hold_the_strings_that_numpys_do(tb, rng):
    for _ in range(150):
        array = random_strings(rng, tuple(min(dim, 4) for dim in random_shape(rng)))
        tensor = tb.string_tensor(array)
        for _ in range(4):
            view = pick(rng, VIEWS)(rng, array.shape)
            tensor, array = (view and view.take(tb, tensor, array)) or (tensor, array)
            np.testing.assert_array_equal(tb.strings(tensor), array, strict=True)
        clone = tb.make(tb.CloneTensor, tensor, 0, 0)
        np.testing.assert_array_equal(tb.strings(clone), array, strict=True)
        encoded = tflite_form(array.ravel())
        assert tb.filled(tb.ToTFLiteStrings, tensor) == encoded
        decoded = tb.make(
            tb.FromTFLiteStrings, c_array(array.shape), array.ndim, encoded, len(encoded)
        )
        np.testing.assert_array_equal(tb.strings(decoded), array, strict=True)


def test_a_tensor_is_copied_from_a_view_of_itself(tb):
    tensor = tb.string_tensor([b"a", b"bb", b"cccc"])
    tb.CopyTensor(tensor, tb.make(tb.Slice, tensor, 0, 2, 3, -1), 0)
    assert tb.strings(tensor).tolist() == [b"cccc", b"bb", b"a"]


def test_a_write_replaces_all_the_strings_within_the_room_or_none(tb):
    tensor = tb.string_tensor([[b"a", b"b"], [b"c", b"d"]])
    with fails(OUT_OF_RANGE):
        write(tb, tensor, [b"", b"", b"", b"12345"])
    for length in 2**63, 2**61:
        lengths = c_array([length] * 4, ctypes.c_size_t)
        with fails(INVALID_ARGUMENT, "lengths"):
            tb.TensorWriteStrings(tensor, string_arguments([b""] * 4)[0], lengths)
    for refused in [
        tb.make(tb.RetainReadOnly, tensor),
        tb.make(tb.Transpose, tensor, None, 0),
        tb.make(tb.Index, tensor, 0, 0),
    ]:
        with fails(FAILED_PRECONDITION):
            write(tb, refused, [b""] * 4)
    assert tb.strings(tensor).tolist() == [[b"a", b"b"], [b"c", b"d"]]
    write(tb, tb.make(tb.Reshape, tensor, c_array([4]), 1), [b"", b"123", b"", b"4"])
    assert tb.strings(tensor).tolist() == [[b"", b"123"], [b"", b"4"]]


def test_strings_and_numbers_do_not_mix(tb):
    strings, numbers = tb.string_tensor([b"1"]), tb.wrap(np.zeros(1, np.int64))
    scratch = ctypes.create_string_buffer(64)
    for function, *arguments in [
        (tb.CopyTensor, strings, numbers, 0),
        (tb.CopyTensor, numbers, strings, 0),
        (tb.clone, strings, np.uint8),
        (tb.TensorRead, strings, scratch, 8),
        (tb.TensorWrite, strings, scratch, 8),
        (tb.TensorRead, strings, scratch, 1),
        (tb.TensorWrite, strings, scratch, 64),
        (tb.make, tb.Bitcast, strings, tb.type_id(np.int64)),
        (tb.make, tb.Bitcast, numbers, STRING),
        (tb.ToDLPack, strings, ctypes.c_void_p()),
        (tb.make, tb.NewTensor, STRING, c_array([1]), 1, scratch, 64, None, None),
        (tb.tensor, STRING, [0], tb.make(tb.TensorStorage, numbers)),
        (tb.strings, numbers),
        (write, tb, numbers, [b""]),
    ]:
        with pytest.raises(Error, match="string"):
            function(*arguments)


@pytest.mark.parametrize("field", ["scales", "biases"])
def test_strings_are_not_scaled(tb, field):
    target = tb.string_tensor([b"1"])
    options = sized(CopyOptions, count=1, **{field: c_array([2], ctypes.c_float)})
    with fails(INVALID_ARGUMENT, "scales or biases", "strings"):
        tb.CopyTensorWithOptions(target, tb.string_tensor([b"2"]), options)
    assert tb.strings(target).tolist() == [b"1"]


def test_an_index_must_be_in_the_tensor(tb):
    for index in -1, 1:
        with fails(OUT_OF_RANGE, "index"):
            tb.TensorStringAt(tb.string_tensor([b"a"]), index, ctypes.c_char_p(), ctypes.c_size_t())


@pytest.mark.parametrize("offsets", [[0, 3, 2], [0, -1, 4], [0, 2, 5], [-(2**63), 2, 2**63 - 1]])
def test_offsets_spoiled_through_the_raw_view_are_found(tb, offsets):
    tensor = tb.string_tensor([b"ab", b"cd"])
    tb.array(tb.make(tb.RawView, tensor))[:24].view(np.int64)[:] = offsets
    for function, *arguments in [
        (tb.strings, tensor),
        (tb.make, tb.CloneTensor, tensor, 0, 0),
        (tb.filled, tb.ToTFLiteStrings, tensor),
        (tb.filled, tb.ToTensorProto, tensor),
    ]:
        with fails(DATA_LOSS, "offset"):
            function(*arguments)


def test_a_damaged_tflite_form_is_refused(tb):
    good = tflite_form([b"ab", b"c"])
    cut_off = [good[:length] for length in range(len(good))]
    headers = [[3, 16, 18, 19], [-1, 16, 18, 19], [2, 16, 20, 19], [2, 4, 18, 19], [2, 16, 15, 19]]
    for data in cut_off + [np.array(header, "<i4").tobytes() + b"abc" for header in headers]:
        with fails(DATA_LOSS):
            tb.make(tb.FromTFLiteStrings, c_array([2]), 1, data, len(data))
    with fails(DATA_LOSS):
        tb.make(tb.FromTFLiteStrings, c_array([2**40]), 1, good, len(good))
