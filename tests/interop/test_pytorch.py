import ml_dtypes
import numpy as np
import pytest
import tensorbuf as tb
import torch
from support import (
    FORWARD_VIEWS,
    ML_TYPES,
    NUMPY_TYPES,
    address,
    block,
    check_export_lifetimes,
    check_import_lifetimes,
    each_type,
    each_view,
    sample,
)

SHARED_TYPES = [
    *NUMPY_TYPES,
    "bfloat16",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
]


def test_bfloat16_goes_to_numpy_and_back_at_one_address():
    original = torch.tensor([[1.5, -2.0], [0.25, 3.0]], dtype=torch.bfloat16)
    array = tb.asarray(original).numpy()
    back = torch.from_dlpack(tb.asarray(array))
    assert (array.dtype, back.dtype) == (ml_dtypes.bfloat16, torch.bfloat16)
    assert original.data_ptr() == address(array) == back.data_ptr()
    array[0, 0] = 7
    assert original.tolist() == back.tolist() == [[7, -2], [0.25, 3]]


def test_bfloat16_cannot_go_directly():
    theirs = torch.ones(2, dtype=torch.bfloat16)
    with pytest.raises(TypeError, match="BFloat16"):
        theirs.numpy()
    with pytest.raises(RuntimeError, match="Unsupported dtype"):
        np.from_dlpack(theirs)
    with pytest.raises(TypeError, match="bfloat16"):
        torch.from_numpy(sample("bfloat16"))


@each_type(SHARED_TYPES)
def test_each_type_comes_and_goes_at_one_address(dtype):
    values = sample(dtype).tolist()
    theirs = torch.tensor(values).to(getattr(torch, dtype))
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address, tensor.tolist()) == (dtype, theirs.data_ptr(), values)
    back = torch.from_dlpack(tensor)
    assert (back.dtype, back.data_ptr(), back.tolist()) == (theirs.dtype, tensor.address, values)


@each_type([dtype for dtype in ML_TYPES if dtype not in SHARED_TYPES] + ["int4", "uint2"])
def test_it_refuses_types_that_it_lacks(dtype):
    with pytest.raises((BufferError, RuntimeError), match="Unsupported"):
        torch.from_dlpack(tb.zeros(8, dtype))


def test_its_float4_pairs_gain_an_axis_and_go_back_as_bytes():
    theirs = torch.tensor([0x21, 0xF7], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address) == ("float4_e2m1fn", theirs.data_ptr())
    expected = np.array([[1, 2], [7, 15]], "uint8").view(ml_dtypes.float4_e2m1fn)
    assert tensor.tolist() == expected.tolist()
    back = torch.from_dlpack(tensor.view("uint8")).view(torch.float4_e2m1fn_x2)
    assert back.data_ptr() == theirs.data_ptr()


@each_view(FORWARD_VIEWS)
def test_views_keep_their_layout_both_ways(view):
    array = block()
    theirs = torch.from_dlpack(view(tb.asarray(array)))
    back = tb.asarray(theirs)
    assert theirs.data_ptr() == back.address == address(view(array))
    assert theirs.tolist() == back.tolist() == view(array).tolist()


def test_broadcast_and_empty_tensors_go_both_ways():
    for theirs in (torch.arange(3).expand(2, 3), torch.empty(2, 0, 3)):
        back = torch.from_dlpack(tb.asarray(theirs))
        assert torch.equal(back, theirs)
        assert back.data_ptr() == theirs.data_ptr()


def test_legacy_capsules_go_both_ways():
    theirs = torch.from_numpy(block())[1].T
    tensor = tb.from_dlpack(torch.utils.dlpack.to_dlpack(theirs), writable=True)
    back = torch.from_dlpack(tensor.__dlpack__())
    assert tensor.address == back.data_ptr() == theirs.data_ptr()
    assert tensor.tolist() == back.tolist() == theirs.tolist()


def test_it_drops_read_only():
    tensor = tb.zeros(2, "int32").as_readonly()
    theirs = torch.from_dlpack(tensor)
    theirs += 1
    assert tensor.tolist() == [1, 1]
    assert not tb.asarray(theirs).readonly


@pytest.mark.parametrize("take", [torch.from_dlpack, torch.as_tensor, torch.tensor])
def test_a_negative_stride_reaches_it_only_as_a_copy(take):
    array = block()[:, ::-1]
    with pytest.raises(BufferError, match="negative stride"):
        take(tb.asarray(array))
    assert torch.from_dlpack(tb.asarray(array), copy=True).tolist() == array.tolist()


def test_a_tensor_with_a_gradient_must_be_detached():
    theirs = torch.ones(2, requires_grad=True)
    with pytest.raises(BufferError, match="detach"):
        tb.asarray(theirs)
    assert tb.asarray(theirs.detach()).address == theirs.data_ptr()


def test_it_exports_a_lazily_negated_view_without_the_sign():
    theirs = torch.tensor([1 + 2j]).conj().imag
    assert theirs.tolist() == tb.asarray(theirs.resolve_neg()).tolist() == [-2]
    assert tb.asarray(theirs).tolist() == [2]


def test_lifetimes_of_an_export():
    check_export_lifetimes(torch.from_dlpack, torch.Tensor.tolist)


def test_lifetimes_of_an_import():
    check_import_lifetimes(torch.from_numpy)
