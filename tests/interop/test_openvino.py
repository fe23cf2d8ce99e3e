import weakref

import openvino as ov
import openvino.opset13 as ops
import pytest
import tensorbuf as tb
from support import address, check_export_lifetimes, check_import_lifetimes, each_type, sample

NUMPY_TYPES = {
    "bool": ov.Type.boolean,
    "int8": ov.Type.i8,
    "int16": ov.Type.i16,
    "int32": ov.Type.i32,
    "int64": ov.Type.i64,
    "uint8": ov.Type.u8,
    "uint16": ov.Type.u16,
    "uint32": ov.Type.u32,
    "uint64": ov.Type.u64,
    "float16": ov.Type.f16,
    "float32": ov.Type.f32,
    "float64": ov.Type.f64,
}
OTHER_TYPES = {
    "bfloat16": ov.Type.bf16,
    "float8_e4m3fn": ov.Type.f8e4m3,
    "float8_e5m2": ov.Type.f8e5m2,
    "float8_e8m0fnu": ov.Type.f8e8m0,
    "float4_e2m1fn": ov.Type.f4e2m1,
    "int4": ov.Type.i4,
    "uint4": ov.Type.u4,
    "uint2": ov.Type.u2,
}


def shared(tensor):
    return ov.Tensor(tensor.numpy(), shared_memory=True)


def negation(input_type=ov.Type.f32):
    """A request that negates eight values of a type into float32."""
    x = ops.parameter([8], input_type)
    model = ov.Model([ops.negative(ops.convert(x, ov.Type.f32))], [x])
    compiled = ov.Core().compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return compiled.create_infer_request()


def negated(dtype):
    return (-sample(dtype).astype("float32")).tolist()


def run(theirs):
    """Runs into a tensor of ours."""
    output = tb.zeros(8, "float32")
    request = negation(theirs.element_type)
    request.set_input_tensor(theirs)
    request.set_output_tensor(shared(output))
    request.infer()
    return output.tolist()


@each_type(NUMPY_TYPES)
def test_numpy_types_come_and_go_at_one_address(dtype):
    tensor = tb.array(sample(dtype))
    theirs = shared(tensor)
    assert theirs.element_type == NUMPY_TYPES[dtype]
    assert run(theirs) == negated(dtype)
    back = tb.asarray(theirs.data)
    assert (back.dtype, back.address) == (dtype, tensor.address)


@each_type(OTHER_TYPES)
def test_other_types_come_and_go_as_bytes_at_one_address(dtype):
    tensor = tb.array(sample(dtype))
    theirs = ov.Tensor(tensor.view("uint8").numpy(), list(tensor.shape), OTHER_TYPES[dtype])
    assert run(theirs) == negated(dtype)
    assert tb.asarray(theirs.data).dtype != dtype
    back = tb.asarray(theirs.data).view(dtype)
    assert (back.address, back.tolist()) == (tensor.address, sample(dtype).tolist())


def test_it_copies_unless_told_to_share():
    tensor = tb.zeros(8, "float32")
    assert address(ov.Tensor(tensor.numpy()).data) != tensor.address


def test_it_refuses_to_share_strided_or_read_only_arrays():
    tensor = tb.zeros(8, "float32")
    with pytest.raises(RuntimeError, match="C contiguous"):
        shared(tensor[::2])
    with pytest.raises(ValueError, match="not writeable"):
        shared(tensor.as_readonly())


def test_its_typed_constructor_drops_read_only():
    tensor = tb.zeros(8, "float32").as_readonly()
    back = tb.asarray(ov.Tensor(tensor.numpy(), [8], ov.Type.f32).data)
    assert back.address == tensor.address
    assert not back.readonly


@pytest.mark.parametrize(
    ("share_inputs", "readonly", "is_shared"),
    [(True, False, True), (True, True, False), (False, False, False)],
)
def test_infer_shares_only_writable_inputs_and_only_if_asked(share_inputs, readonly, is_shared):
    tensor = tb.array(sample("float32"))
    array = (tensor.as_readonly() if readonly else tensor).numpy()
    request = negation()
    assert request.infer([array], share_inputs=share_inputs)[0].tolist() == negated("float32")
    assert (address(request.get_input_tensor().data) == tensor.address) == is_shared


def test_a_request_does_not_keep_our_tensor_alive():
    tensor = tb.zeros(8, "float32")
    request = negation()
    request.set_input_tensor(shared(tensor))
    assert address(request.get_input_tensor().data) == tensor.address
    assert tensor.is_only_reference()


def test_its_output_outlives_its_request_in_our_hands():
    request = negation()
    request.infer([sample("float32")])
    theirs = request.get_output_tensor()
    tensor = tb.asarray(theirs.data)
    assert tensor.address == address(theirs.data)
    watch = weakref.ref(theirs)
    del request, theirs
    assert watch() is not None
    assert tensor.tolist() == negated("float32")
    tensor.close()
    assert watch() is None


def test_lifetimes_of_an_export():
    check_export_lifetimes(shared, lambda theirs: theirs.data.tolist())


def test_lifetimes_of_an_import():
    check_import_lifetimes(lambda array: ov.Tensor(array, shared_memory=True).data)
