"""Writing GGUF, against the gguf package's own bytes."""

import json
import math

import gguf
import numpy as np
import pytest
from files import convert, fails, finish_gguf, open_file, reference_save
from gguf import GGMLQuantizationType as Quantization
from gguf import GGUFValueType as Value
from layouts import random_bytes
from library import INVALID_ARGUMENT, OPEN_IN_MEMORY, OUT_OF_RANGE, UNIMPLEMENTED, constant

ARRAYS = {"z": np.arange(6, dtype="float32").reshape(2, 3), "a": np.arange(3, dtype="int8")}


@pytest.fixture
def source(tmp_path):
    return reference_save(tmp_path / "in.npz", ARRAYS)


def written(path, entries, arrays=ARRAYS):
    writer = gguf.GGUFWriter(path, "test")
    for key, entry in entries.items():
        writer.add_key_value(key, *entry)
    for name, array in arrays.items():
        writer.add_tensor(name, array)
    finish_gguf(writer)
    return path.read_bytes()


@pytest.mark.parametrize("flags", [0, OPEN_IN_MEMORY])
@pytest.mark.parametrize("alignment", [None, 8, 4096])
def test_a_converted_file_is_the_same_byte_for_byte(tb, rng, tmp_path, alignment, flags):
    writer = gguf.GGUFWriter(tmp_path / "in.gguf", "test")
    if alignment:
        writer.add_custom_alignment(alignment)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q4_K_M)
    writer.add_array("nested", [[1, 2], ["x"], [0.5]])
    writer.add_float32("nan", -math.nan)
    writer.add_array("tokens", [b"\xff\0", b"ok"])
    writer.add_uint16("split.count", 0)
    for kind, (length, size) in gguf.GGML_QUANT_SIZES.items():
        if length > 1 and kind != Quantization.Q8_1 and kind <= 42:
            rows = 20_000 if kind == Quantization.Q8_0 else 3
            writer.add_tensor(
                kind.name, random_bytes(rng, rows * size * 2).reshape(rows, -1), raw_dtype=kind
            )
    for name, array in {**ARRAYS, "empty": np.ones((0, 2)), "scalar": np.array(1.5)}.items():
        writer.add_tensor(name, array)
    finish_gguf(writer)
    assert convert(tb, open_file(tb, tmp_path / "in.gguf", flags), tmp_path / "out.gguf") == []
    assert (tmp_path / "out.gguf").read_bytes() == (tmp_path / "in.gguf").read_bytes()


def test_metadata_takes_its_given_type(tb, tmp_path, source):
    lists = {
        Value.BOOL: [True, False],
        Value.STRING: ['"é\n', ""],
        Value.FLOAT32: [0.1, -math.inf],
        Value.FLOAT64: [0.1, 1e308],
    }
    lists |= {
        kind: [np.iinfo(kind.name.lower()).min, np.iinfo(kind.name.lower()).max]
        for kind in Value
        if "INT" in kind.name
    }
    ours, theirs = {"general.architecture": "test"}, {}
    for kind, values in lists.items():
        for key, value, types in (
            (kind.name, values[1], [kind]),
            (f"{kind.name}s", values, [Value.ARRAY, kind]),
        ):
            ours[key] = json.dumps(value), constant(kind.name)
            theirs[key] = value, *types
    convert(tb, source, tmp_path / "ours.gguf", metadata=ours)
    assert (tmp_path / "ours.gguf").read_bytes() == written(tmp_path / "theirs.gguf", theirs)


@pytest.mark.parametrize(
    "entry",
    [
        (12, Value.UINT32),
        (-1, Value.INT32),
        (2**40, Value.INT64),
        (2**63, Value.UINT64),
        (1e-5, Value.FLOAT32),
        (2.0, Value.FLOAT32),
        (1e300, Value.FLOAT64),
        (1e-300, Value.FLOAT64),
        (True, Value.BOOL),
        ([1, 2], Value.ARRAY, Value.INT32),
        ([1, 0.5], Value.ARRAY, Value.FLOAT32),
        (["a"], Value.ARRAY, Value.STRING),
        ([[1], ["a"]], Value.ARRAY),
    ],
)
def test_metadata_with_no_type_takes_what_llama_cpp_expects(tb, tmp_path, source, entry):
    convert(
        tb,
        source,
        tmp_path / "ours.gguf",
        metadata={"general.architecture": "test", "k": (json.dumps(entry[0]), 0)},
    )
    expected = ([float(item) for item in entry[0]], *entry[1:]) if entry[0] == [1, 0.5] else entry
    assert (tmp_path / "ours.gguf").read_bytes() == written(
        tmp_path / "theirs.gguf", {"k": expected}
    )


@pytest.mark.parametrize("text", ["null", '{"a": [1]}', '[1, "a"]', str(2**70)])
def test_other_json_is_stored_as_its_text(tb, tmp_path, source, text):
    convert(tb, source, tmp_path / "out.gguf", metadata={"k": (text, 0)})
    assert gguf.GGUFReader(tmp_path / "out.gguf").fields["k"].contents() == text


@pytest.mark.parametrize(
    ("key", "text", "dtype", "code"),
    [
        ("k", "256", "UINT8", OUT_OF_RANGE),
        ("k", "[1, -1]", "UINT32", OUT_OF_RANGE),
        ("k", "1.5", "INT32", OUT_OF_RANGE),
        ("k", "1e39", "FLOAT32", OUT_OF_RANGE),
        ("k", "1", "BOOL", OUT_OF_RANGE),
        ("k", "1", "FLOAT16", UNIMPLEMENTED),
        ("k", "[1", "INT8", INVALID_ARGUMENT),
        ("general.alignment", "12", "UINT32", INVALID_ARGUMENT),
        ("general.alignment", "1", "UINT8", INVALID_ARGUMENT),
    ],
)
def test_metadata_that_does_not_fit(tb, tmp_path, source, key, text, dtype, code):
    with fails(code, f'"{key}"'):
        convert(tb, source, tmp_path / "out.gguf", metadata={key: (text, constant(dtype))})
    assert not (tmp_path / "out.gguf").exists()


def test_a_type_that_gguf_lacks(tb, tmp_path):
    with fails(UNIMPLEMENTED, '"mask"', "bool"):
        convert(
            tb,
            reference_save(tmp_path / "a.npz", {"mask": np.ones(2, bool)}),
            tmp_path / "out.gguf",
        )
