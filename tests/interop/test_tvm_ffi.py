import numpy as np
import pytest
import tensorbuf as tb
import tvm_ffi
from support import (
    PLAIN_TYPES,
    VIEWS,
    address,
    block,
    check_export_lifetimes,
    check_import_lifetimes,
    each_type,
    each_view,
)


@each_type(PLAIN_TYPES)
def test_each_type_comes_and_goes_at_one_address(dtype):
    tensor = tb.zeros((2, 4), dtype)
    theirs = tvm_ffi.from_dlpack(tensor)
    assert (theirs.shape, theirs.data_ptr()) == ((2, 4), tensor.address)
    back = tb.asarray(theirs)
    assert (back.dtype, back.shape, back.address) == (dtype, (2, 4), tensor.address)


# It has no name for the complex types, whose codes the NumPy and PyTorch tests hold.
@each_type([dtype for dtype in PLAIN_TYPES if not dtype.startswith("complex")])
def test_types_have_the_codes_that_it_gives_their_names(dtype):
    theirs = tvm_ffi.dtype(dtype.name)
    assert tvm_ffi.from_dlpack(tb.zeros(4, dtype)).dtype == theirs
    assert dtype.to_foreign("dlpack") == theirs.type_code + 256 * theirs.bits


@each_view(VIEWS)
def test_views_keep_their_layout_both_ways(view):
    array = block()
    theirs = tvm_ffi.from_dlpack(view(tb.asarray(array)).__dlpack__(copy=False))
    back = tb.asarray(theirs)
    assert theirs.data_ptr() == back.address == address(view(array))
    assert np.from_dlpack(theirs).tolist() == back.tolist() == view(array).tolist()


def test_a_packed_function_takes_a_tensor_as_it_is():
    tensor = tb.asarray(block())
    address_of = tvm_ffi.convert(lambda argument: argument.data_ptr())
    assert address_of(tensor) == tensor.address


def test_allocations_meet_its_alignment_check():
    tensor = tb.empty(3, "int8")
    assert tvm_ffi.from_dlpack(tensor, require_alignment=64).data_ptr() == tensor.address


def test_it_asks_for_the_struct_that_cannot_say_read_only():
    with pytest.raises(BufferError, match="read-only"):
        tvm_ffi.from_dlpack(tb.zeros(2, "int32").as_readonly())


def test_it_takes_a_versioned_capsule_and_drops_read_only():
    tensor = tb.zeros(2, "int32").as_readonly()
    back = tb.asarray(tvm_ffi.from_dlpack(tensor.__dlpack__(max_version=(1, 0))))
    assert back.address == tensor.address
    assert not back.readonly


def test_lifetimes_of_an_export():
    check_export_lifetimes(tvm_ffi.from_dlpack, lambda theirs: np.from_dlpack(theirs).tolist())


def test_lifetimes_of_an_import():
    check_import_lifetimes(tvm_ffi.from_dlpack)
