"""npy and npz files, as NumPy and other programs write them."""

import io
import struct
import zipfile

import ml_dtypes
import numpy as np
import pytest
from files import (
    NUMPY_TYPES,
    assert_holds,
    fails,
    find,
    names_of,
    npy_bytes,
    npy_with_header,
    open_file,
    reference_load,
    write_zip,
)
from layouts import random_shape
from library import DATA_LOSS, MAPPED, OPEN_COPY_ON_WRITE, OPEN_NO_COPY, UNIMPLEMENTED
from reference import random_values

VALUES = np.arange(6, dtype=np.float32).reshape(2, 3)


def every_layout(rng):
    arrays = [
        random_values(rng, dtype, shape).view(dtype.newbyteorder(mark)).copy(order)
        for dtype in NUMPY_TYPES
        for mark in "<>"
        for order in "CF"
        for shape in [(), (3, 0, 2), (2, 3, 4), random_shape(rng)]
    ]
    return {f"arr_{i}": array for i, array in enumerate(arrays)}


@pytest.mark.parametrize("major", [1, 2, 3])
def test_npy_of_every_type_and_order_back_to_back(tb, rng, tmp_path, major):
    arrays = every_layout(rng)
    path = tmp_path / "all"
    path.write_bytes(b"".join(npy_bytes(array, (major, 0)) for array in arrays.values()) + b"end")
    assert_holds(tb, open_file(tb, path), arrays)
    file = open_file(tb, path, OPEN_COPY_ON_WRITE)
    assert_holds(tb, file, arrays)
    for name, array in arrays.items():
        assert (tb.spec(find(tb, file, name)).allocation_type == MAPPED) == array.dtype.isnative


def test_fortran_order_is_a_strided_view(tb, tmp_path):
    np.save(tmp_path / "f.npy", np.zeros((2, 3, 4), order="F"))
    array = tb.array(find(tb, open_file(tb, tmp_path / "f.npy"), "arr_0"))
    assert array.strides == np.load(tmp_path / "f.npy").strides == (8, 16, 48)


@pytest.mark.filterwarnings("ignore:.*Python 2")
@pytest.mark.parametrize(
    "header",
    [
        "{'descr': '<f4', 'fortran_order': False, 'shape': (2L, 3L), }      \n",
        "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2, 3), }\n",
        '{"shape":(3,2,),"fortran_order":True,"descr":"<f4"}',
        "{ 'descr' : 'f4' ,\n\t'fortran_order' : False , 'shape' : ( 6 , ) }\r\n",
        "{'descr': '=f4', 'fortran_order': True, 'shape': (6,)}\n",
        "{'descr': '>u1', 'fortran_order': False, 'shape': (24,)}\n",
        "{'descr': '<f8', 'shape': (1,), 'fortran_order': True, 'shape': (6,), 'descr': '<i4'}",
        "{'descr': '<f4', # the type\n'fortran_order': False, 'shape': (6,)} # by hand\n",
    ],
)
def test_headers_of_other_writers(tb, tmp_path, header):
    path = tmp_path / "other.npy"
    path.write_bytes(npy_with_header(header, VALUES.tobytes()))
    assert_holds(tb, open_file(tb, path), reference_load(path))


@pytest.mark.parametrize(
    ("descr", "rest", "code", "cause"),
    [
        ("'<f4'", "'shape': (-1,)", DATA_LOSS, "a size"),
        ("'<f4'", f"'shape': ({2**64},)", DATA_LOSS, "a size"),
        ("'<f4'", f"'shape': ({2**32}, {2**32})", DATA_LOSS, "overflows"),
        ("'<f4'", f"'shape': ({2**40},)", DATA_LOSS, "cut off"),
        ("'<f4'", f"'shape': {(1,) * 65}", UNIMPLEMENTED, "rank"),
        ("'<f4'", "'shape': (1,), 'more': 1", DATA_LOSS, '"more"'),
        ("'<f4'", "", DATA_LOSS, "lacks"),
        ("'|S-1'", "'shape': (1,)", DATA_LOSS, "no valid width"),
        ("print('run')", "'shape': ()", DATA_LOSS, "a string"),
        ("''", "'shape': ()", UNIMPLEMENTED, "unknown type"),
        ("'<'", "'shape': ()", UNIMPLEMENTED, "unknown type"),
    ],
)
def test_bad_headers(tb, tmp_path, descr, rest, code, cause):
    path = tmp_path / "bad.npy"
    header = f"{{'descr': {descr}, 'fortran_order': False, {rest}}}"
    path.write_bytes(npy_with_header(header, bytes(64)))
    with fails(code, path, cause):
        open_file(tb, path)


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2fnuz"])
def test_an_untyped_array_is_read_only_when_its_type_is_named(tb, tmp_path, dtype):
    path = tmp_path / "untyped.npy"
    array = np.array([1.5, -2], getattr(ml_dtypes, dtype))
    np.save(path, array)
    with fails(UNIMPLEMENTED, path, "untyped_dtype"):
        open_file(tb, path)
    for wrong in "float32", "int4":
        with fails(UNIMPLEMENTED, path, f"size of {wrong}"):
            open_file(tb, path, untyped_dtype=tb.type_id(wrong))
    assert_holds(tb, open_file(tb, path, untyped_dtype=tb.type_id(dtype)), {"arr_0": array})


def test_e5m2_keeps_its_type_beside_an_untyped_array(tb, tmp_path):
    arrays = {name: np.array([1, 2, 3], name) for name in ("float8_e4m3fn", "float8_e5m2")}
    np.savez(path := tmp_path / "mixed.npz", **arrays)
    assert_holds(tb, open_file(tb, path, untyped_dtype=tb.type_id("float8_e4m3fn")), arrays)


@pytest.mark.parametrize(
    ("dtype", "cause"),
    [
        ("i4,f4", "structured"),
        ([("α", "f4")], "structured"),  # noqa: RUF001
        (object, "object array"),
        ("M8[s]", "dates"),
        ("longdouble", "long doubles"),
    ],
)
@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_an_array_that_cannot_be_held_is_named_and_hides_no_other(tb, tmp_path, dtype, cause):
    odd = np.zeros(2, dtype)
    np.save(tmp_path / "odd.npy", odd)
    with fails(UNIMPLEMENTED, tmp_path / "odd.npy", cause):
        open_file(tb, tmp_path / "odd.npy")

    for write in np.savez, np.savez_compressed:
        path = tmp_path / f"{write.__name__}.npz"
        write(path, before=VALUES, odd=odd, after=VALUES)
        file = open_file(tb, path)
        assert names_of(tb, file) == ["before", "odd", "after"]
        with fails(UNIMPLEMENTED, path, '"odd"', cause):
            find(tb, file, "odd")
        np.testing.assert_array_equal(tb.array(find(tb, file, "after")), VALUES)


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed])
def test_npz_of_every_type_and_order(tb, rng, tmp_path, write):
    arrays = every_layout(rng) | {"é/😀 .npy": rng.random(100_000), "": np.zeros((1,) * 64)}
    write(tmp_path / "all.npz", **arrays)
    file = open_file(tb, tmp_path / "all.npz")
    assert names_of(tb, file) == list(arrays)
    assert_holds(tb, file, arrays)


def test_a_stored_member_is_mapped_though_misaligned(tb, tmp_path):
    np.savez(tmp_path / "stored.npz", a=VALUES)
    spec = tb.spec(find(tb, open_file(tb, tmp_path / "stored.npz", OPEN_NO_COPY), "a"))
    assert spec.allocation_type == MAPPED
    assert spec.data % VALUES.itemsize != 0


def test_an_empty_npz(tb, tmp_path):
    np.savez(tmp_path / "empty.npz")
    assert names_of(tb, open_file(tb, tmp_path / "empty.npz")) == []


def test_more_members_than_a_plain_zip_counts(tb, tmp_path):
    count = 65_540
    header = npy_bytes(np.int32(0))[:-4]
    members = {f"{i}.npy": header + struct.pack("<i", i) for i in range(count)}
    path = write_zip(tmp_path / "many.npz", members)
    # Old archivers write no zip64 records, and let the count wrap.
    data = path.read_bytes()
    old = tmp_path / "old.npz"
    wrapped = struct.pack("<HH", count % 2**16, count % 2**16)
    old.write_bytes(data[: data.rindex(b"PK\6\6")] + data[-22:-14] + wrapped + data[-10:])
    for file in open_file(tb, path), open_file(tb, old):
        assert tb.FileTensorCount(file) == count
        assert tb.array(find(tb, file, str(count - 1))) == count - 1


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_zip64_numbers_beside_other_extra_fields(tb, rng, tmp_path, monkeypatch, method):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    path = tmp_path / "zip64.npz"
    with zipfile.ZipFile(path, "w") as archive:
        for name in "abc":
            info = zipfile.ZipInfo(f"{name}.npy")
            info.extra = struct.pack("<HHBI", 0x5455, 5, 1, 1_700_000_000)  # a Unix time
            archive.writestr(info, npy_bytes(rng.random(20_000)), method)
    assert_holds(tb, open_file(tb, path), reference_load(path))


class Pipe(io.BytesIO):
    """Makes zipfile put each member's sizes after its data, as streaming archivers do."""

    def seek(self, *_):
        raise OSError


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_an_archivers_zip(tb, tmp_path, method):
    stream = Pipe()
    with zipfile.ZipFile(stream, "w", method) as archive:
        archive.comment = b"a comment"
        archive.writestr("data/", b"")
        archive.writestr("data/a.npy", npy_bytes(VALUES))
        archive.writestr("__MACOSX/data/._a.npy", b"\0\5\x16\7")
        archive.writestr("README.txt", b"Some notes on the arrays")
    path = tmp_path / "archive.zip"
    path.write_bytes(stream.getvalue())
    assert_holds(tb, open_file(tb, path), {"data/a": VALUES})


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_member_needs_no_suffix(tb, tmp_path, method):
    members = {"bare": npy_bytes(VALUES), "usual.npy": npy_bytes(VALUES.T)}
    path = write_zip(tmp_path / "bare.npz", members, method)
    assert_holds(tb, open_file(tb, path), reference_load(path))


def test_of_two_archives_in_one_file_the_last_is_read(tb, tmp_path):
    path = tmp_path / "two.npz"
    with path.open("wb") as file:
        for values in ([1, 2], [3, 4]):
            stream = io.BytesIO()
            np.savez(stream, a=values)
            file.write(stream.getvalue())
    assert_holds(tb, open_file(tb, path), dict(np.load(path)))


def test_a_pickle_beside_arrays_is_ignored_and_no_array_goes_unlisted(tb, tmp_path):
    members = {
        "a.npy": npy_bytes(VALUES),
        "x/data.pkl": b".",
        "day": npy_bytes(np.zeros(1, "M8[D]")),
    }
    file = open_file(tb, write_zip(tmp_path / "mixed.npz", members))
    assert names_of(tb, file) == ["a", "day"]
    with fails(UNIMPLEMENTED, "dates"):
        find(tb, file, "day")


def test_a_damaged_member_hides_no_other(tb, tmp_path):
    path = tmp_path / "damaged.npz"
    data = npy_bytes(VALUES)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("flipped.npy", npy_bytes(np.array([*b"flip me"], "u1")), 8, 0)
        archive.writestr("short.npy", data[:-1])
        archive.writestr("bzip2.npy", data, zipfile.ZIP_BZIP2)
        archive.writestr("text.npy", b"no array at all")
        archive.writestr("good.npy", data)
    path.write_bytes(path.read_bytes().replace(b"flip me", b"flop me"))
    file = open_file(tb, path)
    for name, code, cause in [
        ("flipped", DATA_LOSS, "checksum"),
        ("short", DATA_LOSS, f"{len(data)} bytes, but has {len(data) - 1}"),
        ("bzip2", UNIMPLEMENTED, "method 12"),
        ("text", DATA_LOSS, "signature"),
    ]:
        with fails(code, path, f'"{name}"', cause):
            find(tb, file, name)
    np.testing.assert_array_equal(tb.array(find(tb, file, "good")), VALUES)
