"""Writes the models that the tests and examples in C and C++ run into the folder given."""

import sys
from pathlib import Path

import litert_models
import onnx
from onnx import TensorProto, helper

FLOAT = TensorProto.FLOAT


def save(path, node, input_type):
    x = helper.make_tensor_value_info("x", input_type, ["n"])
    y = helper.make_tensor_value_info("y", FLOAT, ["n"])
    graph = helper.make_graph([node], path.stem, [x], [y])
    opset = helper.make_opsetid("", 25)
    onnx.save(helper.make_model(graph, opset_imports=[opset], ir_version=13), path)


folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
save(folder / "square.onnx", helper.make_node("Mul", ["x", "x"], ["y"]), FLOAT)
(folder / "dequantize.tflite").write_bytes(litert_models.dequantize())
for code in helper.get_all_tensor_dtypes():
    save(folder / f"cast_{code}.onnx", helper.make_node("Cast", ["x"], ["y"], to=FLOAT), code)
