import multiprocessing
import operator

import ml_dtypes
import numpy as np
import pytest
import safetensors.torch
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


def test_its_float4_pairs_lengthen_the_last_axis_and_go_back_as_bytes():
    theirs = torch.tensor([0x21, 0xF7], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address) == ("float4_e2m1fn", theirs.data_ptr())
    expected = np.array([1, 2, 7, 15], "uint8").view(ml_dtypes.float4_e2m1fn)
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


def test_its_asarray_reads_any_buffer_as_raw_floats():
    array = np.array([[1, 2]], "int32")
    raw = array.view("float32").ravel().tolist()
    assert torch.asarray(tb.asarray(array)).tolist() == torch.asarray(array.data).tolist() == raw
    assert torch.as_tensor(tb.asarray(array)).tolist() == array.tolist()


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


def copies_of(theirs, folder):
    """What each call that copies makes of it."""
    yield tb.array(theirs)
    yield tb.array([theirs, theirs])[1]
    target = tb.empty(theirs.shape, tb.array(theirs).dtype)
    target.copy_from(theirs)
    yield target
    tb.save(folder / "saved.npy", theirs)
    yield np.load(folder / "saved.npy")
    with tb.Writer(folder / "written.npz") as writer:
        writer.declare("w", target.shape, target.dtype)
        writer.write("w", theirs)
    yield np.load(folder / "written.npz")["w"]


@pytest.mark.parametrize("length", [2, 100])
@pytest.mark.parametrize(
    ("make", "advice"),
    [
        (lambda z: z.conj().imag, "resolve_neg"),
        (lambda z: z.conj(), "resolve_conj"),
        (lambda z: torch.nn.Parameter(z.real.clone()), "detach"),
        (lambda z: z.requires_grad_().conj().imag, "resolve_neg"),
    ],
    ids=["negated", "conjugated", "parameter", "negated with a gradient"],
)
def test_lazy_views_and_gradients_are_copied_but_not_shared(make, advice, length, tmp_path):
    theirs = make(torch.arange(1, length + 1) * (1 + 2j))
    expected = theirs.numpy(force=True)
    for copy in copies_of(theirs, tmp_path):
        np.testing.assert_array_equal(np.asarray(copy), expected, strict=True)
    for share in (tb.asarray, tb.from_dlpack):
        with pytest.raises(BufferError, match=advice):
            share(theirs)


@pytest.mark.parametrize("take", [tb.array, tb.asarray])
def test_a_view_whose_storage_was_freed_is_refused(take):
    theirs = torch.ones(8)[2:]
    theirs.untyped_storage().resize_(0)
    with pytest.raises(BufferError, match="no memory"):
        take(theirs)


@each_type([torch.float32, torch.bfloat16])
def test_it_cannot_move_memory_that_it_has_shared(dtype):
    theirs = torch.ones(4, dtype=dtype)
    tb.array(theirs)
    assert theirs.untyped_storage().resizable()
    tensor = tb.asarray(theirs)
    with pytest.raises(RuntimeError, match="not resizable"):
        theirs.resize_(2**20)
    assert (tensor.address, tensor.tolist()) == (theirs.data_ptr(), [1] * 4)


@each_type(SHARED_TYPES)
def test_its_dtypes_name_ours(dtype):
    theirs = getattr(torch, dtype)
    assert tb.DType(theirs).name == dtype and tb.DType(dtype) == theirs
    made = tb.empty(2, theirs), tb.array([1], theirs), tb.array([1]).astype(theirs)
    assert {torch.from_dlpack(tensor).dtype for tensor in made} == {theirs}


def test_its_dtype_converts_a_save(tmp_path):
    tb.save(tmp_path / "a.npy", torch.ones(2), dtype=torch.float16)
    assert np.load(tmp_path / "a.npy").dtype == np.float16
    with pytest.raises(TypeError, match="qint8"):
        tb.DType(torch.qint8)


def test_its_tensors_pass_neither_for_a_position_nor_for_unequal():
    tensor = tb.array([5, 6])
    assert tensor[torch.tensor(1)].item() == 6
    with pytest.raises(IndexError, match="only integers"):
        tensor[torch.tensor(True)]
    with pytest.raises(TypeError, match="do not compare values"):
        operator.eq(tensor[0], torch.tensor(5))


@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_leaving_a_data_loader_lets_its_workers_end_by_themselves(monkeypatch):
    # It waits this long for a worker, and then kills it. Neither wait is left to the clock.
    monkeypatch.setattr(torch.utils.data._utils, "MP_STATUS_CHECK_INTERVAL", 60)
    monkeypatch.setattr("tensorbuf._lingering._SECONDS_TO_LINGER", 3600)
    killed = []
    monkeypatch.setattr(
        "multiprocessing.process.BaseProcess.terminate", lambda worker: killed.append(worker.kill())
    )
    loader = torch.utils.data.DataLoader(
        range(100),
        batch_size=2,
        num_workers=2,
        collate_fn=lambda numbers: tb.array(numbers, shared=True),
        multiprocessing_context="fork",
    )
    assert [batch.tolist() for batch in loader] == np.arange(100).reshape(50, 2).tolist()
    for batch in loader:
        assert batch.tolist() == [0, 1]
        break
    assert killed == [] and multiprocessing.active_children() == []


def test_float4_pairs_keep_their_shape_through_safetensors(tmp_path):
    codes = torch.arange(12, dtype=torch.uint8).reshape(3, 4)
    pairs, path = codes.view(torch.float4_e2m1fn_x2), tmp_path / "a.safetensors"
    tb.save(path, {"w": pairs})
    assert path.read_bytes() == safetensors.torch.save({"w": pairs})
    assert torch.equal(safetensors.torch.load_file(path)["w"].view(torch.uint8), codes)


def test_a_mapped_model_trains_in_place_and_its_file_stays(tmp_path):
    torch.manual_seed(0)
    theirs, ours, inputs = torch.nn.Linear(64, 64), torch.nn.Linear(64, 64), torch.randn(8, 64)
    safetensors.torch.save_file(theirs.state_dict(), path := tmp_path / "a.safetensors")
    before, file = path.read_bytes(), tb.open(path)
    ours.load_state_dict({name: torch.from_dlpack(t) for name, t in file.items()}, assign=True)
    for model in theirs, ours:
        model(inputs).square().sum().backward()
        torch.optim.SGD(model.parameters(), lr=0.1).step()
    assert ours.weight.data_ptr() == file["weight"].address
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    assert path.read_bytes() == before


def test_shared_weights_outlive_a_change_of_their_modules_type():
    module = torch.nn.Linear(1024, 1024).requires_grad_(False)
    expected, shared = module.weight.numpy().copy(), tb.asarray(module.weight)
    module.half()
    np.testing.assert_array_equal(shared.numpy(), expected)


def test_lifetimes_of_an_export():
    check_export_lifetimes(torch.from_dlpack, torch.Tensor.tolist)


def test_lifetimes_of_an_import():
    check_import_lifetimes(torch.from_numpy)
