import ctypes

import numpy as np
import pyarrow as pa
import pytest
from library import FAILED_PRECONDITION, READ_ONLY, Error, address, constant

ALLOW_COPY = constant("ARROW_ALLOW_COPY")
UTF8 = constant("ARROW_UTF8")
FLAT = [b"", b"a\0b", "é".encode(), b"x" * 1000, b"", *(b"%d" % i for i in range(19))]
BLOCK = np.array(FLAT, object).reshape(2, 3, 4)

each_kind = pytest.mark.parametrize(
    "kind", [pa.binary(), pa.large_binary(), pa.string(), pa.large_string()], ids=str
)


def structs():
    return ctypes.create_string_buffer(72), ctypes.create_string_buffer(80)


def exported(tb, tensor, flags=0):
    schema, array = structs()
    tb.ToArrow(tensor, flags, schema, array)
    theirs = pa.Array._import_from_c(ctypes.addressof(array), ctypes.addressof(schema))
    theirs.validate(full=True)
    return theirs


def imported(tb, theirs, flags=ALLOW_COPY):
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    schema, array = theirs.__arrow_c_array__()
    pointers = pointer_of(schema, b"arrow_schema"), pointer_of(array, b"arrow_array")
    return tb.make(tb.FromArrow, *pointers, flags)


def refused(words):
    return pytest.raises(Error, match=words, check=lambda error: error.code == FAILED_PRECONDITION)


@pytest.mark.parametrize(("flags", "kind"), [(0, pa.large_binary()), (UTF8, pa.large_string())])
@pytest.mark.parametrize(("start", "count"), [(0, 24), (2, 5), (24, 0)])
def test_an_export_shares_the_strings_and_outlives_the_tensor(tb, flags, kind, start, count):
    tensor = tb.string_tensor(FLAT)
    raw = address(tb.array(tb.make(tb.RawView, tensor)))
    theirs = exported(tb, tb.make(tb.Slice, tensor, 0, start, count, 1), flags)
    tb.release_all()
    assert theirs.equals(pa.array(FLAT[start : start + count], kind))
    if count:
        assert [part.address for part in theirs.buffers()[1:]] == [raw + 8 * start, raw + 8 * 25]


def test_only_utf8_is_exported_as_such(tb):
    tensor = tb.string_tensor([b"ok", b"\xc3", b"\xa9"])
    assert exported(tb, tensor).to_pylist() == [b"ok", b"\xc3", b"\xa9"]
    with refused("string 1"):
        exported(tb, tensor, UTF8)


def test_spoiled_offsets_are_not_exported(tb):
    tensor = tb.string_tensor(FLAT)
    tb.array(tb.make(tb.RawView, tensor))[15] = 1
    with pytest.raises(Error, match="offsets"):
        exported(tb, tensor)


def test_gaps_need_a_copy(tb):
    stepped = tb.make(tb.Slice, tb.string_tensor(FLAT), 0, 23, 12, -2)
    with refused("copy"):
        exported(tb, stepped)
    assert exported(tb, stepped, ALLOW_COPY).to_pylist() == FLAT[::-2]


def test_higher_ranks_are_tensor_arrays_both_ways(tb):
    axes = (ctypes.c_int32 * 3)(0, 2, 1)
    theirs = exported(tb, tb.make(tb.Transpose, tb.string_tensor(BLOCK), axes, 3))
    assert (theirs.type.shape, theirs.type.permutation) == ([3, 4], [1, 0])
    assert theirs.storage.flatten().to_pylist() == FLAT
    assert tb.strings(imported(tb, theirs[1:])).tolist() == BLOCK.transpose(0, 2, 1)[1:].tolist()


@each_kind
@pytest.mark.parametrize("part", [slice(None), slice(2, 7), slice(0, 1), slice(3, 3)], ids=str)
def test_an_import_is_a_copy(tb, kind, part):
    before = pa.total_allocated_bytes()
    tensor = imported(tb, pa.array(FLAT, kind)[part])
    assert pa.total_allocated_bytes() == before
    assert tb.strings(tensor).tolist() == FLAT[part]
    assert tb.spec(tensor).flags == READ_ONLY
    with refused("copy"):
        imported(tb, pa.array(FLAT, kind)[part], 0)


@each_kind
def test_fixed_size_lists_with_an_offset_at_each_level(tb, kind):
    rows = pa.FixedSizeListArray.from_arrays(pa.array([None, *[b"-"] * 4, *FLAT], kind)[1:], 4)
    planes = pa.FixedSizeListArray.from_arrays(rows[1:], 3)
    assert tb.strings(imported(tb, planes[1:])).tolist() == BLOCK[1:].tolist()


def test_a_null_is_refused(tb):
    with refused("null"):
        imported(tb, pa.array(["a", None]))
