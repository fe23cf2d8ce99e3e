import numpy as np
import pytest
import tensorbuf as tb
from support import (
    ML_TYPES,
    NUMPY_TYPES,
    PACKED_TYPES,
    VIEWS,
    address,
    block,
    check_export_lifetimes,
    check_import_lifetimes,
    each_type,
    each_view,
    sample,
)

each_export = pytest.mark.parametrize(
    "export", [np.asarray, lambda tensor: np.from_dlpack(tensor, copy=False), tb.Tensor.numpy]
)
each_import = pytest.mark.parametrize("take", [tb.asarray, tb.from_dlpack])


@each_import
@each_export
@each_type(NUMPY_TYPES)
def test_each_type_comes_and_goes_at_one_address(dtype, export, take):
    array = sample(dtype)
    tensor = take(array)
    assert (tensor.dtype, tensor.tolist()) == (dtype, array.tolist())
    back = export(tensor)
    assert (back.dtype, address(back)) == (array.dtype, address(array))


@each_type(ML_TYPES)
def test_ml_dtypes_share_too_but_not_through_dlpack(dtype):
    array = sample(dtype)
    tensor = tb.asarray(array)
    assert (tensor.dtype, tensor.tolist()) == (dtype, array.tolist())
    for back in (tensor.numpy(), np.asarray(tensor)):
        assert (back.dtype, address(back)) == (array.dtype, address(array))
    with pytest.raises(RuntimeError, match="Unsupported dtype"):
        np.from_dlpack(tensor)


@each_type(PACKED_TYPES)
def test_packed_types_are_copied_only_on_request(dtype):
    array = sample(dtype)
    with pytest.raises(BufferError, match="whole byte"):
        tb.asarray(array)
    tensor = tb.array(array)
    with pytest.raises(ValueError, match="needs a copy"):
        tensor.numpy()
    back = tensor.numpy(copy=True)
    assert (back.dtype, back.tolist()) == (array.dtype, array.tolist())


@each_export
@each_view(VIEWS)
def test_our_views_keep_their_layout(view, export):
    array = block()
    assert export(view(tb.asarray(array))).tolist() == view(array).tolist()
    assert address(export(view(tb.asarray(array)))) == address(view(array))


@each_import
@each_view({**VIEWS, "broadcast": lambda x: np.broadcast_to(x[0, 0], (5, 4))})
def test_its_views_keep_their_layout(view, take):
    array = view(block())
    tensor = take(array)
    assert (tensor.address, tensor.tolist()) == (address(array), array.tolist())


@each_import
@each_export
def test_an_empty_array_keeps_its_shape(export, take):
    assert export(take(np.empty((2, 0, 3), "int8"))).shape == (2, 0, 3)


@each_import
@each_export
@pytest.mark.parametrize("writeable", [True, False])
def test_read_only_passes_both_ways(writeable, export, take):
    array = block()
    array.flags.writeable = writeable
    tensor = take(array)
    assert tensor.readonly != writeable
    assert export(tensor).flags.writeable == writeable


def test_it_gets_a_copy_when_it_asks_for_one():
    tensor = tb.asarray(block()).as_readonly()
    for copy in (np.array(tensor), np.from_dlpack(tensor, copy=True)):
        assert address(copy) != tensor.address
        assert copy.flags.writeable
        assert copy.tolist() == block().tolist()


@each_export
def test_lifetimes_of_an_export(export):
    check_export_lifetimes(export, np.ndarray.tolist)


def test_lifetimes_of_an_import():
    check_import_lifetimes(np.ndarray.view)
