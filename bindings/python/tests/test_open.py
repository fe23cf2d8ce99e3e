"""Options for opening, descriptions, typed metadata and ggml's block types."""

import io
import json
import math
import pickle
import struct
from dataclasses import astuple

import ml_dtypes
import numpy as np
import pytest
import safetensors.numpy
import tensorbuf as tb

VALUES = np.arange(6, dtype="float32").reshape(2, 3)
# A block of Q8_0 is a float16 scale and 32 signed bytes.
QUANTS = np.arange(-64, 64, dtype="int8").reshape(4, 32)
Q8_0 = b"".join(struct.pack("<e", 0.5) + block.tobytes() for block in QUANTS)
DEQUANTIZED = (0.5 * QUANTS).reshape(2, 64)


@pytest.fixture
def compressed(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", w=VALUES, b=np.zeros(1000, "int8"))
    return tmp_path / "a.npz"


@pytest.fixture
def quantized(gguf):
    with tb.File.from_bytes(gguf([(b"q", 8, (2, 64), Q8_0)]))["q"] as tensor:
        yield tensor


@pytest.mark.parametrize(("option", "mapped"), [("in_memory", False), ("copy_on_write", True)])
def test_writes_stay_in_the_process(option, mapped, tmp_path):
    np.save(tmp_path / "a.npy", VALUES)
    file = tb.open(tmp_path / "a.npy", **{option: True})
    file["arr_0"][0, 0] = 9
    assert file["arr_0"][0, 0].item() == 9 and np.load(tmp_path / "a.npy")[0, 0] == 0
    assert astuple(file.info("arr_0")) == ("arr_0", "float32", (2, 3), 24, mapped, True, {})


def test_describing_and_membership_copy_nothing(compressed):
    for file in (
        tb.open(compressed, allow_copy=False),
        tb.File.from_bytes(compressed.read_bytes(), allow_copy=False),
    ):
        assert "w" in file and astuple(file.info("w")) == (
            "w",
            "float32",
            (2, 3),
            24,
            False,
            True,
            {},
        )
        with pytest.raises(ValueError, match="compressed"):
            file["w"]
        with pytest.raises(KeyError):
            file.info("x")
        file.close()
        with pytest.raises(ValueError, match="closed"):
            _ = "w" in file


def test_the_caller_names_the_type_of_an_untyped_array(tmp_path):
    np.save(tmp_path / "a.npy", np.array([1.5, -2], ml_dtypes.bfloat16))
    with pytest.raises(NotImplementedError):
        tb.open(tmp_path / "a.npy")["arr_0"]
    assert tb.open(tmp_path / "a.npy", untyped_dtype="bfloat16")["arr_0"].tolist() == [1.5, -2]


@pytest.mark.parametrize("limit", ["max_header_bytes", "max_nesting", "max_tensor_count"])
def test_limits_on_the_header(limit):
    data = safetensors.numpy.save({"a": VALUES, "b": VALUES})
    assert len(tb.File.from_bytes(data, **{limit: 1000})) == 2
    with pytest.raises(MemoryError, match=limit):
        tb.File.from_bytes(data, **{limit: 1})


def test_the_limit_on_inflating(compressed):
    file = tb.open(compressed, max_inflated_bytes=500)
    assert file["w"].tolist() == VALUES.tolist()
    with pytest.raises(MemoryError, match="max_inflated_bytes"):
        file["b"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"in_memory": True, "copy_on_write": True}, ValueError, "exclude"),
        ({"max_nesting": 0}, ValueError, "max_nesting"),
        ({"max_nesting": 2**63}, ValueError, "max_nesting"),
        ({"max_depth": 1}, TypeError, "max_depth"),
        ({"untyped_dtype": "half"}, TypeError, "half"),
    ],
)
def test_bad_options(options, error, message, compressed):
    with pytest.raises(error, match=message):
        tb.open(compressed, **options)


def test_a_sharded_model_opens_by_its_folder_or_its_index(tmp_path):
    shards = {name: f"{name}.safetensors" for name in "ab"}
    for name, shard in shards.items():
        safetensors.numpy.save_file({name: VALUES}, tmp_path / shard)
    index = tmp_path / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": shards}))
    assert list(tb.open(tmp_path)) == list(tb.open(index)) == ["a", "b"]


def test_metadata_has_its_types(gguf):
    entries = [
        (b"count", 10, struct.pack("<Q", 2**64 - 1)),
        (b"flag", 7, b"\1"),
        (b"limit", 6, struct.pack("<f", -math.inf)),
        (b"text", 8, struct.pack("<Q", 1) + b"7"),
        (b"words", 9, struct.pack("<IQQ2sQ2s", 8, 2, 2, "é".encode(), 2, b"\\\xff")),
    ]
    assert tb.File.from_bytes(gguf(metadata=entries)).metadata == {
        "count": 2**64 - 1,
        "flag": True,
        "limit": -math.inf,
        "text": "7",
        "words": ["é", r"\\xff"],
    }


def test_a_name_that_is_not_utf8_can_be_looked_up_as_it_is_listed(gguf):
    file = tb.File.from_bytes(gguf([(b"a\xff", 0, (2, 3), VALUES.tobytes())]))
    assert {name: t.tolist() for name, t in file.items()} == {r"a\xff": VALUES.tolist()}
    assert file.get("a\udcff") is None


def test_blocks_give_their_values(quantized):
    assert (quantized.dtype.bits, quantized.dtype.block_length) == (8 * 34, 32)
    assert quantized.tolist() == quantized.astype("float16").tolist() == DEQUANTIZED.tolist()
    assert repr(quantized).endswith(": [-32, -31.5, -31, -30.5, -30, -29.5, -29, -28.5, ...]>")
    rows = tb.empty((3, 64), "float32")
    rows[...] = quantized[1]
    assert rows.tolist() == [DEQUANTIZED[1].tolist()] * 3


def test_blocks_give_their_bytes(quantized):
    stream = io.BytesIO()
    stream.write(quantized)
    assert stream.getvalue() == quantized.tobytes() == quantized.view("uint8").tobytes() == Q8_0


@pytest.mark.parametrize(
    "export", [np.asarray, np.array, memoryview, np.from_dlpack, tb.Tensor.__arrow_c_array__]
)
def test_exports_refuse_blocks_by_name(export, quantized):
    with pytest.raises(BufferError, match="ggml_q8_0"):
        export(quantized)


@pytest.mark.parametrize("protocol", [2, 5])
def test_every_block_type_has_a_repr_and_pickles(protocol):
    for dtype in (dtype for dtype in tb.dtypes() if dtype.block_length > 1):
        tensor = tb.empty((3, dtype.block_length), dtype)
        tensor.write(np.random.default_rng(0).bytes(tensor.nbytes))
        back = pickle.loads(pickle.dumps(tensor[1:], protocol))
        assert (back.dtype, back.shape) == (dtype, (2, dtype.block_length))
        assert back.tobytes() == tensor.tobytes()[dtype.bits // 8 :] and dtype in repr(back)


def test_every_tensor_of_a_tflite_model_has_a_key(tflite_model):
    model = tb.open(tflite_model)
    assert list(model) == ["w", "w#1#1", "w#1", "", "#4"]
    assert [t.name for t in model.values()] == ["w", "w", "w#1", "", ""]
    assert [t.tolist() for t in model.values() if t.has_data] == [
        [[0, 4], [1, 8]],
        [[0, 0], [0, 7]],
        [[5, 6], [7, 8]],
    ]
    assert model.at(-1).dtype == model["#4"].dtype == "resource"
    with pytest.raises(IndexError):
        model.at(5)
    quantization = tb.Quantization([0.5, 2], [1, 0], axis=1)
    assert tuple(vars(model.info("w")).values())[-3:] == (
        True,
        True,
        {"quantization": quantization},
    )
    assert tuple(vars(model.info("")).values())[-3:] == (
        False,
        False,
        {"signature": (-1, 3), "variable": True},
    )
    state = model[""].resize(2, 3).allocate()
    state[0] = 1
    assert state.is_variable and state.tolist() == [[1, 1, 1], [0, 0, 0]]
    with pytest.raises(ValueError, match="dataless"):
        tb.save(tflite_model.with_suffix(".npz"), model, dtype="float32")
