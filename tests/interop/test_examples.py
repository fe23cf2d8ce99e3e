"""The manual's Python examples run."""

import runpy
import sys
from pathlib import Path

import litert_models
import pytest

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples" / "runtimes"


def run(runtime):
    runpy.run_path(str(EXAMPLES / f"{runtime}_example.py"))


@pytest.mark.parametrize(
    ("runtime", "output"),
    [
        ("numpy", "[[0, 1, 2], [3, 4, 50]]\nbfloat16 True\n"),
        ("pytorch", "bfloat16 torch.bfloat16\nTrue\n"),
        ("pyarrow", "arrow.fixed_shape_tensor 8 [3, 4, 4]\n(6, 3, 4, 4) True True\n"),
        ("tvm_ffi", "bfloat16 True\nTrue\n"),
        ("openvino", "[0.0, 2.0, 0.0, 4.0]\n"),
    ],
)
def test_an_example_prints_what_it_should(runtime, output, capsys):
    run(runtime)
    assert capsys.readouterr().out == output


def test_the_litert_example_squares(tmp_path, monkeypatch, capsys):
    model = tmp_path / "square.tflite"
    model.write_bytes(litert_models.square())
    monkeypatch.setattr(sys, "argv", ["litert_example.py", str(model)])
    run("litert")
    assert capsys.readouterr().out == f"{[float(n * n) for n in range(8)]}\n"
