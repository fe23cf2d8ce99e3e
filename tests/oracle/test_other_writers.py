"""Whatever a format's own reader opens, we open with the same values, or say why not."""

import contextlib
import io
import json
import struct
import zipfile
import zlib

import gguf
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from files import (
    NUMPY_TYPES,
    assert_holds,
    fails,
    find,
    finish_gguf,
    metadata_of,
    names_of,
    npy_bytes,
    npy_with_header,
    open_file,
    reference_load,
    reference_save,
    write_zip,
)
from layouts import pick, random_shape
from library import DATA_LOSS, FAILED_PRECONDITION, NOT_FOUND, UNIMPLEMENTED
from reference import dtypes, random_values

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:Duplicate name")


def random_arrays(rng, types):
    shapes = [random_shape(rng) for _ in range(rng.integers(1, 6))]
    return {f"t{i}": random_values(rng, pick(rng, types), shape) for i, shape in enumerate(shapes)}


def numpys_spellings():
    names = {name for name in np.sctypeDict if isinstance(name, str)} | {*np.typecodes["All"], "c"}
    names |= {f"{kind}{size}" for kind in "biufcSU" for size in (1, 2, 4, 8, 16)}
    for name in sorted(names):
        for mark in ("", *"<>=|"):
            with contextlib.suppress(TypeError):
                yield mark + name, np.dtype(mark + name)


def test_every_spelling_of_a_type_in_npy(tb, tmp_path):
    path, opened = tmp_path / "a.npy", set()
    for descr, dtype in numpys_spellings():
        if dtype.isbuiltin == 2:  # from ml_dtypes
            continue
        array = np.arange(2).astype(dtype) if dtype.itemsize and dtype.kind != "O" else np.zeros(0)
        header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': (2,)}}"
        path.write_bytes(npy_with_header(header, array.tobytes()))
        if dtype.newbyteorder("=") in NUMPY_TYPES:
            assert_holds(tb, open_file(tb, path), reference_load(path))
        elif dtype.kind in "SU" and dtype.itemsize:
            strings = tb.strings(find(tb, open_file(tb, path), "arr_0"))
            assert strings.tolist() == np.load(path).astype("S").tolist()
        else:
            with fails(UNIMPLEMENTED, path):
                open_file(tb, path)
            continue
        opened.add(descr)
    assert opened >= {"?", "<f", "B", "int32", ">d", "c"}


class Unseekable(io.BytesIO):
    """Makes zipfile put each member's sizes after its data."""

    def seek(self, *_):
        raise OSError


def test_archives_as_other_programs_make_them(tb, rng, tmp_path):
    path = tmp_path / "a.npz"
    for _ in range(100):
        stream = pick(rng, [io.BytesIO, Unseekable])()
        with zipfile.ZipFile(stream, "w") as archive:
            archive.comment = pick(rng, [b"", b"a comment"])
            for array in random_arrays(rng, NUMPY_TYPES).values():
                # The names repeat, as when members are appended.
                member = zipfile.ZipInfo(pick(rng, ["a.npy", "b.npy", "dir/c.npy", "d", "é.npy"]))
                member.compress_type = pick(rng, [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
                member.extra = pick(rng, [b"", b"UT\5\0\1\0\0\0\0"])
                with archive.open(member, "w", force_zip64=rng.random() < 0.3) as data:
                    data.write(npy_bytes(array, (rng.integers(1, 4), 0)) + bytes(rng.integers(3)))
        path.write_bytes(stream.getvalue() + bytes(pick(rng, [0, 0, 7])))
        assert_holds(tb, open_file(tb, path), reference_load(path))


def test_names_in_code_page_437(tb, tmp_path):
    path = write_zip(tmp_path / "a.npz", {"#" * 128 + ".npy": npy_bytes(np.ones(2))})
    path.write_bytes(path.read_bytes().replace(b"#" * 128, bytes(range(128, 256))))
    assert_holds(tb, open_file(tb, path), reference_load(path))


def test_a_name_in_info_zips_unicode_field(tb, tmp_path):
    member, name = zipfile.ZipInfo("_.npy"), "é.npy".encode()
    member.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(b"_.npy")) + name
    path = write_zip(tmp_path / "a.npz", {member: npy_bytes(np.ones(2))})
    # As zipfile reads it from Python 3.12 on.
    assert names_of(tb, open_file(tb, path)) == ["é"]


def safetensors_bytes(rng, arrays, alignment=1, padding=b" "):
    """With its fields, entries and data in any order, and any spacing."""
    header, data = {}, b""
    for name in rng.permutation(list(arrays)):
        ((_, described),) = safetensors.deserialize(safetensors.numpy.save({"": arrays[name]}))
        data += bytes(-len(data) % alignment)
        fields = {
            "dtype": described["dtype"],
            "shape": described["shape"],
            "data_offsets": [len(data), len(data) + arrays[name].nbytes],
            "writer": {"unknown": [1.5, None]},
        }
        header[name] = {key: fields[key] for key in rng.permutation(list(fields))}
        data += arrays[name].tobytes()
    if rng.random() < 0.7:
        header["__metadata__"] = pick(rng, [None, {}, {"é": "\n"}])
    header = {key: header[key] for key in rng.permutation(list(header))}
    text = json.dumps(header, indent=pick(rng, [None, 1]), ensure_ascii=rng.random() < 0.5)
    text = text.encode() + padding * int(rng.integers(9))
    return struct.pack("<Q", len(text)) + text + data


def test_safetensors_as_other_programs_write_it(tb, rng, tmp_path):
    for i in range(100):
        path = tmp_path / f"{i}.safetensors"
        path.write_bytes(safetensors_bytes(rng, random_arrays(rng, NUMPY_TYPES[:-1])))
        assert_holds(tb, open_file(tb, path), reference_load(path))


def test_harmless_padding_in_safetensors(tb, rng, tmp_path):
    for i in range(50):
        arrays, path = random_arrays(rng, NUMPY_TYPES[:-1]), tmp_path / f"{i}.safetensors"
        data = safetensors_bytes(rng, arrays, pick(rng, [1, 8, 4096]), pick(rng, [b" ", b"\0"]))
        path.write_bytes(data + pick(rng, [b"", b"extra", bytes(4096)]))
        assert_holds(tb, open_file(tb, path), arrays)


GGUF_TYPES = dtypes("float16 float32 float64 int8 int16 int32 int64")


def write_gguf(path, arrays, alignment=None, **options):
    writer = gguf.GGUFWriter(path, "test", **options)
    if alignment:
        writer.add_custom_alignment(alignment)
    writer.add_array("numbers", [1, 300, -70000])
    for name, array in arrays.items():
        writer.add_tensor(name, array.copy())
    finish_gguf(writer)
    return path


def test_gguf_in_either_byte_order(tb, rng, tmp_path):
    for i in range(40):
        arrays = {name: array.reshape(-1) for name, array in random_arrays(rng, GGUF_TYPES).items()}
        order = pick(rng, list(gguf.GGUFEndian))
        path = write_gguf(tmp_path / f"{i}.gguf", arrays, pick(rng, [None, 8]), endianess=order)
        path.write_bytes(path.read_bytes() + pick(rng, [b"", b"extra"]))
        reader, file = gguf.GGUFReader(path), open_file(tb, path)
        assert_holds(tb, file, {tensor.name: np.array(tensor.data) for tensor in reader.tensors})
        assert metadata_of(tb, file)["numbers"] == reader.fields["numbers"].contents()


def test_big_endian_blocks_are_refused_alone(tb, tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "a.gguf", "test", endianess=gguf.GGUFEndian.BIG)
    writer.add_tensor("q", np.zeros(34, "uint8"), raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    finish_gguf(writer)
    file = open_file(tb, tmp_path / "a.gguf")
    with fails(UNIMPLEMENTED, '"q"', "big-endian"):
        find(tb, file, "q")


def test_gguf_tensors_may_not_overlap(tb, tmp_path):
    path = reference_save(tmp_path / "a.gguf", {"a": np.ones(8), "b": np.ones(8)})
    entry = b"b" + struct.pack("<IQI", 1, 8, gguf.GGMLQuantizationType.F64)
    path.write_bytes(path.read_bytes().replace(entry + b"\x40", entry + b"\x20"))
    with fails(DATA_LOSS, '"a" and "b" overlap'):
        open_file(tb, path)


@pytest.fixture
def split(rng, tmp_path):
    arrays = {f"t{i}": rng.random(3) for i in range(5)}
    write_gguf(tmp_path / "m.gguf", arrays, split_max_tensors=2, small_first_shard=True)
    return arrays, sorted(tmp_path.iterdir())


def test_any_part_of_a_split_gguf_opens_the_whole(tb, tmp_path, split):
    arrays, parts = split
    assert len(parts) == 4
    for path in *parts, tmp_path:
        file = open_file(tb, path)
        assert names_of(tb, file) == list(arrays)
        assert_holds(tb, file, arrays)
        assert metadata_of(tb, file)["general.architecture"] == "test"


def test_a_split_gguf_is_whole_or_refused(tb, tmp_path, split):
    _, parts = split
    storage = tb.make(tb.TensorStorage, tb.wrap(np.fromfile(parts[1], "uint8")))
    with fails(FAILED_PRECONDITION, "only part 2"):
        tb.make(tb.OpenFileFromStorage, storage, None)
    renamed = parts[2].rename(tmp_path / "renamed")
    with fails(FAILED_PRECONDITION, "only part 3"):
        open_file(tb, renamed)
    for path in parts[0], tmp_path:
        with fails(NOT_FOUND, f'"{parts[2].name}", is missing'):
            open_file(tb, path)
    parts[2].write_bytes(parts[1].read_bytes())
    with fails(DATA_LOSS, parts[2].name, "is not part 3"):
        open_file(tb, parts[0])
