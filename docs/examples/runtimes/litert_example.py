"""Runs the .tflite model given, of eight floats in and out, on our input and into our output."""

import sys

import tensorbuf as tb
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.tensor_buffer import TensorBuffer

model = CompiledModel.from_file(sys.argv[1])
x = tb.array(range(8), "float32")
y = tb.empty(8, "float32")

inputs = [TensorBuffer.create_from_host_memory(x.numpy())]
outputs = [TensorBuffer.create_from_host_memory(y.numpy())]
model.run_by_index(0, inputs, outputs)
print(y.tolist())
