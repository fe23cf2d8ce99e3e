"""Runs an OpenVINO model on our input and into our output."""

import openvino as ov
import openvino.opset13 as ops
import tensorbuf as tb

parameter = ops.parameter([4], ov.Type.f32)
model = ov.Model([ops.relu(parameter)], [parameter])
request = ov.Core().compile_model(model, "CPU").create_infer_request()

# The request does not keep x and y alive, so it runs while they are open.
with tb.array([-1, 2, -3, 4], "float32") as x, tb.empty(4, "float32") as y:
    request.set_input_tensor(ov.Tensor(x.numpy(), shared_memory=True))
    request.set_output_tensor(ov.Tensor(y.numpy(), shared_memory=True))
    request.infer()
    print(y.tolist())  # [0.0, 2.0, 0.0, 4.0]
