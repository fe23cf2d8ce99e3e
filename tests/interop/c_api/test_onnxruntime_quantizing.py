"""Quantizing with ties to even, and dequantizing, against ONNX Runtime's operators."""

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from library import quantization
from onnx import TensorProto, helper, numpy_helper
from reference import assert_same_bits

SHAPE = (6, 50, 22)
# The parameters' shape, the axis and the block size.
FORMS = {
    "per tensor": ((), 0, 0),
    "first axis": ((6,), 0, 0),
    "middle axis": ((50,), 1, 0),
    "last axis": ((22,), 2, 0),
    "blocks of rows, the last one short": ((6, 4, 22), 1, 16),
    "blocks within rows": ((6, 50, 2), 2, 11),
}


def round_trip(values, scales, zero_points, **attributes):
    """The integers that the runtime makes of the values, and the floats that it makes of those."""
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "scales", "zeros"], ["q"], **attributes),
        helper.make_node("Cast", ["q"], ["integers"], to=TensorProto.INT32),
        helper.make_node("DequantizeLinear", ["q", "scales", "zeros"], ["y"], **attributes),
    ]
    x, integers, y = (
        helper.make_tensor_value_info(name, code, SHAPE)
        for name, code in [
            ("x", TensorProto.FLOAT),
            ("integers", TensorProto.INT32),
            ("y", TensorProto.FLOAT),
        ]
    )
    constants = [
        numpy_helper.from_array(scales, "scales"),
        numpy_helper.from_array(zero_points, "zeros"),
    ]
    graph = helper.make_graph(nodes, "round_trip", [x], [integers, y], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)], ir_version=10)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(None, {"x": values})


def spread(parameters, axis, block_size):
    if block_size:
        return parameters.repeat(block_size, axis).take(range(SHAPE[axis]), axis)
    return parameters.reshape([-1 if i == axis else 1 for i in range(len(SHAPE))])


@pytest.mark.parametrize("dtype", ["int4", "uint4", "int8", "uint8", "int16", "uint16"])
@pytest.mark.parametrize(("grid", "axis", "block_size"), FORMS.values(), ids=FORMS)
def test_both_ways_equal_its_operators(tb, rng, dtype, grid, axis, block_size):
    limits = ml_dtypes.iinfo(dtype)
    scales = np.asarray(rng.choice([0.1, 0.25, 3.0, 7e-4], grid), "float32")
    zero_points = np.asarray(rng.integers(limits.min, limits.max, grid, endpoint=True))
    # Ties, their neighbours on both sides, and values past each end of the range.
    steps = rng.integers(-(2 ** (limits.bits + 1)), 2 ** (limits.bits + 1), SHAPE) / 2
    values = (steps * spread(scales, axis, block_size)).astype("float32")
    values = np.nextafter(values, values * rng.integers(3, size=SHAPE).astype("float32"))
    integers, floats = round_trip(
        values, scales, zero_points.astype(dtype), axis=axis, block_size=block_size
    )

    ours = tb.tensor(dtype, SHAPE, quantization=quantization(scales, zero_points, axis, block_size))
    tb.CopyTensor(ours, tb.wrap(values), 0)
    assert_same_bits(tb.array(ours).astype("int32"), integers)
    assert_same_bits(tb.array(tb.clone(ours, "float32")), floats)
