"""ONNX models, against the onnx package."""

import numpy as np
import onnx
import pytest
import tensorbuf as tb
from huggingface_hub import hf_hub_download
from onnx import helper, numpy_helper
from support import PLAIN_TYPES, sample

TYPES = [dtype for dtype in PLAIN_TYPES if dtype.to_foreign("onnx") is not None]
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"


def model_of(initializers=(), nodes=(), inputs=(), outputs=()):
    return helper.make_model(helper.make_graph(nodes, "g", inputs, outputs, initializers))


def tensors_in(graph):
    yield from ((each.name, each) for each in graph.initializer)
    for node in graph.node:
        for attribute in node.attribute:
            if node.op_type == "Constant" and attribute.name == "value":
                yield node.output[0], attribute.t
            for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
                yield from tensors_in(inner)


def assert_reads(file, model):
    expected = list(tensors_in(model.graph))
    keys = [key for key in file if file.info(key).has_data]
    assert [file.info(key).name for key in keys] == [name for name, _ in expected]
    for key, (_, proto) in zip(keys, expected, strict=True):
        ours, theirs = file[key].numpy(copy=True), numpy_helper.to_array(proto)
        assert (ours.dtype, ours.shape, ours.tobytes()) == (
            theirs.dtype,
            theirs.shape,
            theirs.tobytes(),
        ), key


@pytest.mark.parametrize("dtype", TYPES)
def test_raw_and_typed_fields(dtype):
    values = sample(dtype)[:7]
    typed = helper.make_tensor("typed", dtype.to_foreign("onnx"), [7], values)
    assert not typed.HasField("raw_data")
    model = model_of([numpy_helper.from_array(values.reshape(1, 7), "raw"), typed])
    assert_reads(tb.File.from_bytes(model.SerializeToString()), model)


def test_constants_subgraphs_and_signatures():
    def constant(name, **value):
        return helper.make_node("Constant", [], [name], **value)

    inner = helper.make_graph(
        [constant("deep", value=numpy_helper.from_array(np.arange(3)))],
        "inner",
        [],
        [],
        [numpy_helper.from_array(np.ones(2), "own")],
    )
    nodes = [
        helper.make_node("If", ["c"], ["y"], then_branch=inner, else_branch=inner),
        constant("floats", value_floats=[0.5, 2]),
        constant("int", value_int=-3),
        constant("text", value_string="é"),
    ]
    inputs = [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT16, ["batch", 3])]
    outputs = [helper.make_tensor_value_info("y", onnx.TensorProto.INT64, None)]
    model = model_of(
        [numpy_helper.from_array(np.array(["a", "bc"], object), "words")], nodes, inputs, outputs
    )
    helper.set_model_props(model, {"author": "me"})
    file = tb.File.from_bytes(model.SerializeToString())
    assert {key: file[key].tolist() for key in file if file.info(key).has_data} == {
        "words": [b"a", b"bc"],
        "own": [1, 1],
        "deep": [0, 1, 2],
        "own#3": [1, 1],
        "deep#4": [0, 1, 2],
        "floats": [0.5, 2],
        "int": -3,
        "text": "é".encode(),
    }
    assert (file.info("x").dtype, file.info("x").description) == (
        "float16",
        {"signature": (-1, 3)},
    )
    assert file.info("y").description == {"signature": ...}
    assert [file.metadata[key] for key in ("author", "inputs", "outputs")] == ["me", ["x"], ["y"]]


@pytest.mark.parametrize("one_file", [True, False])
@pytest.mark.parametrize("options", [{}, {"in_memory": True}, {"allow_copy": False}])
def test_external_data(tmp_path, one_file, options):
    model = model_of(
        [numpy_helper.from_array(np.arange(n, dtype="float32"), f"w{n}") for n in (30_000, 500)]
    )
    onnx.save(
        model,
        tmp_path / "model.onnx",
        save_as_external_data=True,
        all_tensors_to_one_file=one_file,
        location="data",
    )
    assert_reads(tb.open(tmp_path, **options), onnx.load(tmp_path / "model.onnx"))
    data = tmp_path / ("data" if one_file else "w500")
    data.write_bytes(data.read_bytes()[:-1])
    with pytest.raises(ValueError, match=f"w500.*{data.name}.*cut off"):
        tb.open(tmp_path)


@pytest.mark.parametrize(
    "location",
    ["../outside", "..\\outside", "sub/../../outside", "{}/outside", "C:outside", "link"],
)
def test_a_location_cannot_leave_the_folder(tmp_path, location):
    (tmp_path / "model").mkdir()
    (tmp_path / "outside").write_bytes(bytes(8))
    (tmp_path / "model/link").symlink_to("../outside")
    tensor = numpy_helper.from_array(np.ones(1), "w")
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value=location.format(tmp_path))
    (tmp_path / "model/a.onnx").write_bytes(model_of([tensor]).SerializeToString())
    with pytest.raises(ValueError, match="leaves the model's folder"):
        tb.open(tmp_path / "model/a.onnx")


def test_every_cut_is_called_one():
    data = model_of([numpy_helper.from_array(np.ones(30), "w")]).SerializeToString()
    end_of_graph = len(data) - 2 - onnx.load_from_string(data).opset_import[0].ByteSize()
    for size in set(range(3, len(data))) - {end_of_graph}:
        with pytest.raises(ValueError, match="cut off"):
            tb.File.from_bytes(data[:size])


@pytest.mark.parametrize(
    ("repository", "name"),
    [("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), ("rhasspy/piper-voices", VOICE)],
)
def test_real_models(repository, name):
    path = hf_hub_download(repository, name)
    model = onnx.load(path)
    assert_reads(tb.open(path), model)
    with open(path, "rb") as stream:
        assert_reads(tb.open(stream), model)
    assert tb.open(path).metadata["inputs"] == [each.name for each in model.graph.input]
