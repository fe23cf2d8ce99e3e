"""Files written by the safetensors package, and a real model."""

import struct

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from files import SAFETENSORS_TYPES, fails, metadata_of, open_file, tensors_of
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from layouts import random_shape
from library import DATA_LOSS, OPEN_IN_MEMORY, RESOURCE_EXHAUSTED
from reference import assert_same_bits, random_values

both_modes = pytest.mark.parametrize("flags", [0, OPEN_IN_MEMORY], ids=["mapped", "in_memory"])


@both_modes
def test_what_the_package_writes(tb, rng, tmp_path, flags):
    shapes = [(), (0, 3), *(random_shape(rng) for _ in range(4))]
    arrays = {
        f'{dtype}/{i} "é\\\n😀': random_values(rng, dtype, shape)
        for dtype in SAFETENSORS_TYPES
        for i, shape in enumerate(shapes)
    }
    metadata = {"format": "np", "": "", "naïve\t": 'a "quote", a \0 and 😀'}
    path = tmp_path / "all.safetensors"
    safetensors.numpy.save_file(arrays, path, metadata)

    file = open_file(tb, path, flags)
    assert metadata_of(tb, file) == metadata
    assert tensors_of(tb, file).keys() == arrays.keys()
    for name, expected in arrays.items():
        actual = tb.array(tb.make(tb.FindTensor, file, name.encode()))
        assert_same_bits(actual, expected, name)
        assert actual.flags.writeable == (flags == OPEN_IN_MEMORY)


def test_a_file_with_no_tensors(tb, tmp_path):
    path = tmp_path / "empty.safetensors"
    safetensors.numpy.save_file({}, path)
    file = open_file(tb, path)
    assert (tensors_of(tb, file), metadata_of(tb, file)) == ({}, {})


def write_with_more_fields(path, fields):
    """One empty tensor, whose entry ends with this JSON."""
    header = f'{{"w": {{"dtype": "U8", "shape": [0], "data_offsets": [0, 0], {fields}}}}}'
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode())
    return path


@pytest.mark.parametrize(
    ("key", "value"), [("dtype", '"U8"'), ("shape", "[0]"), ("data_offsets", "[0, 0]")]
)
def test_a_repeated_field_is_refused_as_in_the_package(tb, tmp_path, key, value):
    path = write_with_more_fields(tmp_path / "twice", f'"{key}": {value}')
    with pytest.raises(safetensors.SafetensorError):
        safetensors.deserialize(path.read_bytes())
    with fails(DATA_LOSS, path, f'tensor "w" has "{key}" twice'):
        open_file(tb, path)


def test_unknown_fields_are_passed_over_as_in_the_package(tb, tmp_path):
    path = write_with_more_fields(tmp_path / "more", '"a": null, "b": [null, {"shape": true}]')
    assert tensors_of(tb, open_file(tb, path)).keys() == safetensors.numpy.load_file(path).keys()


def test_no_nesting_limit_lets_a_header_overflow_the_stack(tb, tmp_path):
    path = write_with_more_fields(tmp_path / "deep", '"a": ' + "[" * 10**6 + "]" * 10**6)
    with fails(RESOURCE_EXHAUSTED, path, "nesting is over 256"):
        open_file(tb, path, max_nesting=2**62)


@pytest.fixture(scope="module")
def model_path():
    try:
        return hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "model.safetensors")
    except LocalEntryNotFoundError:
        pytest.skip("NOT TESTED: a real model, since Hugging Face cannot be reached")


@both_modes
def test_a_real_model_reads_as_in_the_package(tb, model_path, flags):
    file = open_file(tb, model_path, flags)
    tensors = tensors_of(tb, file)
    with safetensors.safe_open(model_path, "np") as model:
        assert list(tensors) == model.offset_keys()
        assert metadata_of(tb, file) == model.metadata()
        for name, tensor in tensors.items():
            assert_same_bits(tb.array(tensor), model.get_tensor(name), name)


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16])
def test_a_real_model_converts_as_in_ml_dtypes(paths, model_path, dtype):
    expected = {k: v.astype(dtype) for k, v in safetensors.numpy.load_file(model_path).items()}
    for isa, tb in paths.items():
        tensors = tensors_of(tb, open_file(tb, model_path))
        assert tensors.keys() == expected.keys()
        for name, tensor in tensors.items():
            assert_same_bits(tb.array(tb.clone(tensor, dtype)), expected[name], (isa, name))
