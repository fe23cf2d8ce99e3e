"""A conversion's patterns, new names and fp8 scales."""

import gguf
import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy
from files import assert_holds, convert, fails, finish_gguf, names_of, open_file, reference_save
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, OUT_OF_RANGE, UNIMPLEMENTED, constant

NAMES = ["model.a.gamma", "model.a.w", "model2.w", "head[0]"]
FP8 = ml_dtypes.float8_e4m3fn


@pytest.fixture
def converted(tb, tmp_path):
    def run(arrays, **options):
        out = tmp_path / "out.safetensors"
        convert(tb, reference_save(tmp_path / "in.safetensors", arrays), out, **options)
        return open_file(tb, out)

    return run


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ["model.*", "head[0]"]}, {0: "model.a.gamma", 1: "model.a.w", 3: "head[0]"}),
        ({"include": ["*.w"], "exclude": ["model2*"]}, {1: "model.a.w"}),
        ({"rename": [("model", "m")]}, {0: "m.a.gamma", 1: "m.a.w", 2: "model2.w", 3: "head[0]"}),
        (
            {"include": ["model.*"], "rename": [("model.", ""), ("a.w", "b")]},
            {0: "a.gamma", 1: "b"},
        ),
        ({"include": ["h*"], "rename": [("", "top")]}, {3: "top.head[0]"}),
        (
            {"include": ["model.*"], "rename": [("*.*.gamma", "x*_*.weight")]},
            {0: "xmodel_a.weight", 1: "model.a.w"},
        ),
    ],
)
def test_patterns_and_new_names(tb, converted, options, expected):
    file = converted({name: np.array(index) for index, name in enumerate(NAMES)}, **options)
    assert_holds(tb, file, {name: np.array(index) for index, name in expected.items()})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"include": ["model"]}, "include has the pattern"),
        ({"exclude": ["x*"]}, "exclude has the pattern"),
        ({"exclude": ["*"]}, "no tensor to save"),
        ({"rename": [("gamma", "weight")]}, '"gamma"'),
        ({"rename": [("model", "*")]}, "more stars"),
    ],
)
def test_a_slip_is_refused(converted, options, cause):
    with fails(INVALID_ARGUMENT, cause):
        converted(dict.fromkeys(NAMES, np.ones(1)), **options)


def test_two_tensors_cannot_get_one_name(converted):
    with fails(constant("CODE_ALREADY_EXISTS"), '"w"'):
        converted(dict.fromkeys(NAMES, np.ones(1)), rename=[("*.w", "w")])


@pytest.mark.parametrize(
    ("options", "names", "metadata"),
    [
        ({"rename": [("m", "n")]}, ["n.embed", "x"], {"n.head": "n.embed", "m.note": "y"}),
        ({"exclude": ["m.embed"]}, ["m.head", "x"], {"m.note": "y"}),
        ({"exclude": ["m.head"], "rename": [("x", "y")]}, ["m.embed", "y"], {"m.note": '"y"'}),
        ({"metadata": {}}, ["m.embed", "m.head", "x"], None),
    ],
)
def test_a_tied_name_counts_as_a_tensor(tb, tmp_path, options, names, metadata):
    path = tmp_path / "a.safetensors"
    safetensors.numpy.save_file(
        {"m.embed": np.ones(1), "x": np.ones(2)}, path, {"m.head": "m.embed", "m.note": "y"}
    )
    convert(tb, path, path, **options)
    with safetensors.safe_open(path, "np") as file:
        assert (sorted(file.keys()), file.metadata()) == (names, metadata)


def test_a_weight_with_no_scale_is_told_of(tb, tmp_path):
    path = reference_save(tmp_path / "a.safetensors", {"w": np.ones(1, FP8)})
    assert convert(tb, path, path, dequantize=True) == [
        'found no scales for "w"; saved the values as they are'
    ]


@pytest.mark.parametrize("dtype", [None, "bfloat16"])
@pytest.mark.parametrize(
    ("name", "shape", "stored", "block"),
    [
        ("fc.weight_scale", (5, 7), (), (5, 7)),
        ("fc.scale_weight", (5, 7), (1,), (5, 7)),
        ("fc.weight_scale", (5, 5), (5,), (1, 5)),
        ("fc.weight_scale", (5, 7), (5, 1), (1, 7)),
        ("fc.weight_scale", (5, 7), (7,), (5, 1)),
        ("fc.weight_scale_inv", (576, 700), (5, 6), (128, 128)),
        ("fc.weight_scale_inv", (192, 256), (2, 2), (128, 128)),
        ("fc.scale", (3, 96), (3, 3), (1, 32)),
        ("fc.weight_scale", (100, 70), (4, 1, 3, 1), (25, 32)),
        ("fc.weight_scale_inv", (2, 130, 130), (2, 2, 2), (1, 128, 128)),
        ("fc.weight_scale", (), (1,), ()),
    ],
)
def test_fp8_scales_are_applied(tb, rng, converted, name, shape, stored, block, dtype):
    weight = np.asarray(rng.normal(size=shape) * 50).astype(FP8)
    scales = np.asarray(rng.uniform(0.001, 2, stored), "float32")
    spread = scales.reshape([-(-dim // length) for dim, length in zip(shape, block, strict=True)])
    for axis, length in enumerate(block):
        spread = np.repeat(spread, length, axis).take(range(shape[axis]), axis)
    others = {
        "norm.scale": np.ones(2, dtype or "float16"),
        "fc.input_scale": np.ones(1, dtype or "float32"),
    }
    file = converted({"fc.weight": weight, name: scales, **others}, dequantize=True, dtype=dtype)
    assert_holds(
        tb,
        file,
        {
            "fc.weight": np.asarray(weight.astype("float32") * spread).astype(dtype or "float32"),
            **others,
        },
    )


def test_powers_of_two_as_bytes_and_a_weight_with_no_scale(tb, converted):
    ones = np.ones((1, 64), FP8)
    file = converted(
        {"a.weight": ones, "a.weight_scale": np.array([[126, 129]], "u1"), "b.weight": ones},
        dequantize=True,
        include=["*.weight"],
    )
    assert_holds(
        tb,
        file,
        {"a.weight": np.repeat(np.float32([[0.5, 4]]), 32, 1), "b.weight": ones.astype("float32")},
    )


@pytest.mark.parametrize(
    ("scales", "code", "cause"),
    [
        ({"fc.weight_scale": np.ones(3, "f4")}, FAILED_PRECONDITION, "[3]"),
        ({"fc.weight_scale": np.ones((9, 1), "f4")}, FAILED_PRECONDITION, "[9, 1]"),
        (
            {"fc.weight_scale": np.ones(1, "f4"), "fc.scale": np.ones(1, "f4")},
            FAILED_PRECONDITION,
            "could hold",
        ),
        *(
            ({name: np.ones(1, "f4")}, UNIMPLEMENTED, name)
            for name in (
                "fc.w_scales",
                "fc.weights_scaling_factor",
                "fc.weight_inv_scale",
                "fc.weight_scale_factor",
            )
        ),
        ({"fc.weight_scale": np.ones(1, "i4")}, UNIMPLEMENTED, "int32"),
        ({"fc.weight_scale": np.float32([1e4])}, OUT_OF_RANGE, "is 160000"),
        ({"fc.weight_scale": np.float32([1e38])}, OUT_OF_RANGE, "too large"),
    ],
)
def test_scales_that_leave_a_doubt(converted, scales, code, cause):
    with fails(code, '"fc.weight"', cause):
        converted(
            {"fc.weight": np.full((6, 4), 16, FP8), **scales}, dequantize=True, dtype="float16"
        )


def test_blocks_are_dequantized_too(tb, rng, tmp_path):
    kind = gguf.GGMLQuantizationType.Q8_0
    blocks = gguf.quantize(rng.normal(size=(2, 32)).astype("float32"), kind)
    writer = gguf.GGUFWriter(tmp_path / "a.gguf", "test")
    writer.add_tensor("w", blocks, raw_dtype=kind)
    finish_gguf(writer)
    convert(tb, tmp_path / "a.gguf", tmp_path / "b.gguf", dequantize=True)
    assert names_of(tb, open_file(tb, tmp_path / "b.gguf")) == ["w"]
    assert np.array_equal(
        gguf.GGUFReader(tmp_path / "b.gguf").tensors[0].data, gguf.dequantize(blocks, kind)
    )
