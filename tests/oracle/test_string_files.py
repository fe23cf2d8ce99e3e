"""Strings in NumPy's files and in TensorFlow Lite's form."""

import numpy as np
import pytest
from descriptions import file_tensor
from files import fails, npy_bytes, open_file, reference_load, reference_save
from library import (
    DATA_LOSS,
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    OPEN_NO_COPY,
    OUT_OF_RANGE,
    RESOURCE_EXHAUSTED,
    SAVE_COMPRESS,
    STRING,
    UNIMPLEMENTED,
    c_array,
    c_handle,
)
from tflite_models import string_data

TEXTS = [["", "a\0b", "é"], ["€ uro", "\U0010ffff" * 5, " "]]
BYTES = [[text.encode() for text in row] for row in TEXTS]


def first_of(tb, path, flags=0):
    return file_tensor(tb, open_file(tb, path, flags), 0)[0]


def save_strings(tb, path, tensor, flags=0):
    named = tb.make(tb.Rename, tensor, b"arr_0")
    tb.SaveFile(bytes(path), c_array([named], c_handle), 1, flags)
    return path


@pytest.mark.parametrize("suffix", [".npy", ".npz", ".zip"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("values", "descr"), [(BYTES, "S"), (TEXTS, "<U5"), (TEXTS, ">U9")])
def test_numpys_strings_are_read_as_bytes(tb, tmp_path, values, descr, order, suffix):
    path = reference_save(tmp_path / f"a{suffix}", {"a": np.array(values, descr, order=order)})
    assert tb.strings(first_of(tb, path)).tolist() == BYTES
    with fails(FAILED_PRECONDITION, "copy"):
        first_of(tb, path, OPEN_NO_COPY)


@pytest.mark.parametrize("array", [np.array("é"), np.empty((2, 0), "U3"), np.empty(0, "S1")])
def test_scalars_and_empty_arrays_are_read(tb, tmp_path, array):
    strings = tb.strings(first_of(tb, reference_save(tmp_path / "a.npy", {"a": array})))
    assert (strings.shape, list(strings.flat)) == (array.shape, [x.encode() for x in array.flat])


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        (b"b\0\0\0", b"\0\xd8\0\0", DATA_LOSS, "string 1"),
        (b"b\0\0\0", b"\0\0\x11\0", DATA_LOSS, "string 1"),
        (b"<U1", b"<U2", DATA_LOSS, "cut off"),
        (b"<U1", b"<Ux", DATA_LOSS, "width"),
        (b"<U1", b"|S0", UNIMPLEMENTED, "no width"),
    ],
)
def test_a_bad_array_of_strings(tb, tmp_path, old, new, code, words):
    path = tmp_path / "a.npy"
    path.write_bytes(npy_bytes(np.array(["a", "b"])).replace(old, new))
    with fails(code, words):
        first_of(tb, path)


@pytest.mark.parametrize(
    "values", [BYTES, b"one", [b"", b""], [[], []], [b"x" * 300_000, b"y"] * 3], ids=range(5)
)
def test_strings_are_saved_as_numpy_saves_them(tb, tmp_path, values):
    expected = np.array(values, "S").T.copy()
    tensor = tb.make(tb.Transpose, tb.string_tensor(values), None, 0)
    assert save_strings(tb, tmp_path / "a.npy", tensor).read_bytes() == npy_bytes(expected)
    for flags in (0, SAVE_COMPRESS):
        loaded = reference_load(save_strings(tb, tmp_path / "a.npz", tensor, flags))["arr_0"]
        assert (loaded.dtype, loaded.tolist()) == (expected.dtype, expected.tolist())


def test_strings_that_cannot_be_saved_leave_the_writer_usable(tb, tmp_path):
    count = 1000
    path = tmp_path / "a.npz"
    writer = tb.make(tb.NewWriter, bytes(path), 0, 0)
    tb.WriterDeclareTensor(writer, b"a", STRING, c_array([count]), 1)
    rest = [b"x"] * (count - 1)
    for tensor, code, words in [
        (tb.string_tensor([*rest, b"z\0"]), FAILED_PRECONDITION, "string 999 ends in a NUL"),
        (tb.string_tensor([*rest, b"z" * 100_000]), RESOURCE_EXHAUSTED, "the longest"),
        (tb.tensor("int64", [count]), INVALID_ARGUMENT, "int64 to string"),
    ]:
        with fails(code, words):
            tb.WriterWriteTensor(writer, b"a", tensor, 0)
    tb.WriterWriteTensor(writer, b"a", tb.string_tensor([*rest, b"z"]), 0)
    tb.WriterCommit(writer, None)
    assert reference_load(path)["a"].tolist() == [*rest, b"z"]
    with fails(UNIMPLEMENTED, "safetensors has no type for string"):
        save_strings(tb, tmp_path / "a.safetensors", tb.string_tensor(rest))


def from_tflite(tb, shape, data):
    return tb.make(tb.FromTFLiteStrings, c_array(shape), len(shape), data, len(data))


@pytest.mark.parametrize("values", [BYTES, b"one\0", [[], []]], ids=range(3))
def test_tflites_form_both_ways(tb, values):
    expected = np.array(values, object).T
    data = string_data(list(expected.flat))
    tensor = tb.make(tb.Transpose, tb.string_tensor(values), None, 0)
    assert tb.filled(tb.ToTFLiteStrings, tensor) == data
    assert tb.strings(from_tflite(tb, expected.shape, data)).tolist() == expected.tolist()


def test_damage_to_tflites_form_is_found(tb):
    data = string_data([b"x", b"", b"yz"])
    damaged = [data[:length] for length in range(len(data))]
    damaged += [data[:at] + b"\xf0" + data[at + 1 :] for at in range(20)]
    for bad in damaged:
        with fails(DATA_LOSS, "string"):
            from_tflite(tb, [3], bad)
    with fails(DATA_LOSS, "count"):
        from_tflite(tb, [2**55], data)


def test_tflites_form_is_for_strings_under_2_gib(tb):
    with fails(FAILED_PRECONDITION, "strings"):
        tb.filled(tb.ToTFLiteStrings, tb.tensor("int64", [2]))
    for string, count in ((bytes(2**20), 2**11), (b"", 2**50)):
        spread = tb.make(tb.Broadcast, tb.string_tensor([string]), c_array([count]), 1)
        with fails(OUT_OF_RANGE, "2 GiB"):
            tb.filled(tb.ToTFLiteStrings, spread)
