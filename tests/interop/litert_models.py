"""Models of one operator, for the LiteRT tests and example."""

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

FLOAT32 = schema.TensorType.FLOAT32


def one_operator(operator, input_type, quantization=None):
    """The .tflite bytes of y = operator(x), over eight values and into float32."""
    graph = schema.SubGraphT(
        tensors=[
            schema.TensorT(name="x", shape=[8], type=input_type, quantization=quantization),
            schema.TensorT(name="y", shape=[8], type=FLOAT32),
        ],
        inputs=[0],
        outputs=[1],
        operators=[schema.OperatorT(inputs=[0], outputs=[1])],
    )
    code = schema.OperatorCodeT(builtinCode=operator, deprecatedBuiltinCode=operator)
    model = schema.ModelT(
        version=3, operatorCodes=[code], subgraphs=[graph], buffers=[schema.BufferT()]
    )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def square():
    return one_operator(schema.BuiltinOperator.SQUARE, FLOAT32)


def cast(input_type):
    return one_operator(schema.BuiltinOperator.CAST, input_type)


def dequantize():
    parameters = schema.QuantizationParametersT(scale=[0.5], zeroPoint=[1])
    return one_operator(schema.BuiltinOperator.DEQUANTIZE, schema.TensorType.INT8, parameters)
