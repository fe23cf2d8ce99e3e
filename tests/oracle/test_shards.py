"""Sharded models, by their index or their folder."""

import json

import numpy as np
import pytest
import safetensors.numpy
from files import assert_holds, fails, metadata_of, names_of, open_file, reference_save
from huggingface_hub import split_state_dict_into_shards_factory, try_to_load_from_cache
from library import DATA_LOSS, INVALID_ARGUMENT, NOT_FOUND, UNIMPLEMENTED

INDEX = "model.safetensors.index.json"
WEIGHTS = {f"layer.{i}": np.full((4, 4), i, np.float32) for i in range(7)}


def write_index(folder, weight_map, metadata=None):
    (folder / INDEX).write_text(json.dumps({"metadata": metadata, "weight_map": weight_map}))
    return folder / INDEX


def write_model(folder):
    folder.mkdir(parents=True)
    split = split_state_dict_into_shards_factory(
        WEIGHTS,
        get_storage_size=lambda array: array.nbytes,
        filename_pattern="model{suffix}.safetensors",
        max_shard_size=200,
    )
    for shard, names in split.filename_to_tensors.items():
        arrays = {name: WEIGHTS[name] for name in names}
        safetensors.numpy.save_file(arrays, folder / shard, {"format": "np"})
    return write_index(folder, split.tensor_to_filename, split.metadata)


def test_by_index_or_folder(tb, tmp_path, monkeypatch):
    index = write_model(tmp_path / "model")
    monkeypatch.chdir(index.parent)
    for path in index, index.parent, f"{index.parent}/", INDEX, ".":
        file = open_file(tb, path)
        assert names_of(tb, file) == list(WEIGHTS)
        assert_holds(tb, file, WEIGHTS)
        assert metadata_of(tb, file) == {"total_size": 7 * 64, "format": "np"}


def test_hugging_faces_cache(tb, tmp_path):
    repository = tmp_path / "models--owner--name"
    snapshot = write_model(repository / "snapshots" / ("b" * 40)).parent
    (repository / "blobs").mkdir()
    for i, path in enumerate(list(snapshot.iterdir())):
        path.rename(repository / f"blobs/{i}")
        path.symlink_to(f"../../blobs/{i}")
    assert_holds(tb, open_file(tb, repository), WEIGHTS)

    (repository / "snapshots" / ("a" * 40)).mkdir()
    with fails(INVALID_ARGUMENT, "2 candidates"):
        open_file(tb, repository)

    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(snapshot.name)
    for path in repository, snapshot, try_to_load_from_cache("owner/name", INDEX, tmp_path):
        assert_holds(tb, open_file(tb, path), WEIGHTS)


def test_a_cache_whose_download_is_incomplete(tb, tmp_path):
    for folder in "snapshots", "refs":
        (tmp_path / folder).mkdir()
    with fails(NOT_FOUND, "snapshots", "no safetensors or GGUF"):
        open_file(tb, tmp_path)

    write_model(tmp_path / "snapshots/old")
    (tmp_path / "refs/other").write_text("new")
    assert_holds(tb, open_file(tb, tmp_path), WEIGHTS)
    (tmp_path / "refs/main").write_text("new\n")
    with fails(NOT_FOUND, "refs/main", 'missing snapshot "new"'):
        open_file(tb, tmp_path)


@pytest.mark.parametrize(
    "name", ["adapter.safetensors", "model-00001-of-00001.safetensors", "a.gguf"]
)
def test_a_folder_with_one_model_among_other_things(tb, tmp_path, name):
    reference_save(tmp_path / name, WEIGHTS)
    (tmp_path / "snapshots").mkdir()
    for other in "config.json", "pytorch_model.bin", f"._{name}":
        (tmp_path / other).touch()
    assert_holds(tb, open_file(tb, tmp_path), WEIGHTS)


@pytest.mark.parametrize(
    ("names", "code", "cause"),
    [
        ([], NOT_FOUND, "no safetensors or GGUF"),
        (["pytorch_model.bin"], NOT_FOUND, "pickle"),
        (["model-00001-of-00002.safetensors"], NOT_FOUND, "no index"),
        (["a-00001-of-00002.gguf", "a-00002-of-00002.gguf"], UNIMPLEMENTED, "split GGUF"),
        (["a.safetensors", "b.safetensors"], INVALID_ARGUMENT, '"b.safetensors"'),
    ],
)
def test_a_folder_without_one_whole_model(tb, tmp_path, names, code, cause):
    for name in names:
        reference_save(tmp_path / name, WEIGHTS)
    with fails(code, tmp_path, cause):
        open_file(tb, tmp_path)


def test_the_index_says_which_shard_counts_and_a_missing_one_is_named(tb, tmp_path):
    one, two = np.array([1]), np.array([2])
    reference_save(tmp_path / "A.safetensors", {"w": one, "b": one})
    shard = reference_save(tmp_path / "B.safetensors", {"w": two})
    index = write_index(tmp_path, {"w": "B.safetensors", "b": "A.safetensors"})
    file = open_file(tb, index)
    shard.unlink()
    assert_holds(tb, file, {"w": two, "b": one})
    with fails(NOT_FOUND, index, 'shard "B.safetensors"'):
        open_file(tb, index)


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ("../outside.safetensors", "leaves"),
        ("inner/../../outside.safetensors", "leaves"),
        ("{}/outside.safetensors", "leaves"),
        ("", "not a file's name"),
        ("other.safetensors\0", "not a file's name"),
        ("other.safetensors", "does not have it"),
        (INDEX, "JSON, not tensors"),
    ],
)
def test_bad_shard_names(tb, tmp_path, shard, cause):
    (tmp_path / "model/inner").mkdir(parents=True)
    reference_save(tmp_path / "outside.safetensors", {"w": np.ones(1)})
    reference_save(tmp_path / "model/other.safetensors", {"x": np.ones(1)})
    index = write_index(tmp_path / "model", {"w": shard.format(tmp_path)})
    with fails(DATA_LOSS, index, cause):
        open_file(tb, index)


def test_no_nesting_limit_lets_an_index_overflow_the_stack(tb, tmp_path):
    deep = "[" * 1_000_000 + "]" * 1_000_000
    (tmp_path / INDEX).write_text(f'{{"weight_map": {{}}, "metadata": {{"deep": {deep}}}}}')
    assert tb.FileMetadataCount(open_file(tb, tmp_path, max_nesting=2**62)) == 1


def test_an_indexs_metadata_of_every_type(tb, rng, tmp_path):
    scalars = {"null": None, "true": True, "large": -(10**30), "text": 'é"\n', "empty": {}}
    metadata = scalars | {"weight_map": [scalars, {"metadata": rng.normal(size=50).tolist()}]}
    index = {"other": [metadata], "metadata": metadata, "weight_map": {}, "more": metadata}
    (tmp_path / INDEX).write_text(json.dumps(index, indent=2), "utf-8-sig")
    assert metadata_of(tb, open_file(tb, tmp_path)) == metadata


@pytest.mark.parametrize("shard", [None, 1, [], {"a": "b"}])
def test_a_shard_name_that_is_no_string(tb, tmp_path, shard):
    with fails(DATA_LOSS, INDEX, 'the shard of "w" is not a string'):
        open_file(tb, write_index(tmp_path, {"w": shard}))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_an_index_that_an_editor_saved_as_utf16(tb, tmp_path, encoding):
    (tmp_path / INDEX).write_text('\ufeff{"weight_map": {}}', encoding)
    with fails(DATA_LOSS, INDEX, "UTF-16"):
        open_file(tb, tmp_path)


def test_a_line_before_an_index_is_not_taken_for_a_headers_length(tb, tmp_path):
    (tmp_path / INDEX).write_text('# model\n{"weight_map": {}}')
    with fails(DATA_LOSS, INDEX, 'starts with "# model'):
        open_file(tb, tmp_path)
