"""A buffer's cl_mem_flags allow what OpenCL's specification of clCreateBuffer says they do."""

from ctypes import c_int64, c_size_t

import pytest
from devices import OVERWRITE, READ, WRITE
from files import fails
from library import FAILED_PRECONDITION
from numpy.testing import assert_array_equal
from opencl import REGION, call, create
from tensors import VALUES, read, write

pytestmark = pytest.mark.parametrize("device", ["opencl"], indirect=True)


@pytest.fixture
def adopt(tb, plugin, device):
    def tensor_over(buffer):
        storage = tb.make(plugin.NewStorage, device.delegate, buffer, 0, 0)
        call("ReleaseMemObject", buffer)
        return tb.tensor(VALUES.dtype, VALUES.shape, storage)

    return tensor_over


@pytest.mark.parametrize("access", [WRITE, OVERWRITE])
def test_only_the_host_writes_to_a_read_only_buffer(tb, device, context, adopt, access):
    tensor = adopt(context.buffer(VALUES, "CL_MEM_READ_ONLY"))
    write(tb, tensor, -VALUES)
    with fails(FAILED_PRECONDITION, "CL_MEM_READ_ONLY"):
        device.buffer(tensor, access)
    assert not tb.TensorIsStale(tensor)
    assert_array_equal(device.values(tensor), -VALUES)


def test_a_bound_buffer_and_a_sub_buffer_have_their_flags_too(tb, device, context, adopt):
    bound = tb.wrap(VALUES.copy())
    whole = context.buffer(VALUES, "CL_MEM_READ_ONLY")
    part = create("SubBuffer", whole, c_int64(0), REGION, (c_size_t * 2)(0, VALUES.nbytes))
    tb.BindDelegate(bound, device.delegate, whole.value)
    for tensor in bound, adopt(part):
        with fails(FAILED_PRECONDITION, "CL_MEM_READ_ONLY"):
            device.buffer(tensor, WRITE)


def test_no_kernel_reads_a_write_only_buffer(tb, device, context, adopt):
    tensor = adopt(context.buffer(VALUES, "CL_MEM_WRITE_ONLY"))
    with fails(FAILED_PRECONDITION, "CL_MEM_WRITE_ONLY"):
        device.buffer(tensor, READ)
    device.fill(tensor, 7)
    assert_array_equal(read(tb, tensor), 7)


@pytest.mark.parametrize("flag", ["CL_MEM_HOST_WRITE_ONLY", "CL_MEM_HOST_NO_ACCESS"])
def test_a_forbidden_download_is_not_tried(tb, device, context, adopt, flag):
    tensor = adopt(context.buffer(VALUES, flag))
    device.add(tensor, 1)
    with fails(FAILED_PRECONDITION, flag):
        read(tb, tensor)
    assert device.take_steps() == []


@pytest.mark.parametrize("flag", ["CL_MEM_HOST_READ_ONLY", "CL_MEM_HOST_NO_ACCESS"])
def test_a_forbidden_upload_is_not_tried(tb, device, context, adopt, flag):
    tensor = adopt(context.buffer(VALUES, flag))
    write(tb, tensor, -VALUES)
    with fails(FAILED_PRECONDITION, flag):
        device.buffer(tensor, READ)
    assert device.take_steps() == []
    assert_array_equal(read(tb, tensor), -VALUES)


def test_the_other_direction_stays_open(tb, device, context, adopt):
    output = adopt(context.buffer(VALUES, "CL_MEM_HOST_READ_ONLY"))
    device.add(output, 1)
    assert_array_equal(read(tb, output), VALUES + 1)
    given = adopt(context.buffer(VALUES, "CL_MEM_HOST_WRITE_ONLY"))
    write(tb, given, -VALUES)
    device.buffer(given, READ)
    assert device.take_steps() == ["download", "upload"]


@pytest.mark.parametrize("flag", ["CL_MEM_HOST_READ_ONLY", "CL_MEM_HOST_NO_ACCESS"])
def test_a_buffer_that_nobody_may_write_is_a_read_only_storage(tb, context, adopt, flag):
    tensor = adopt(context.buffer(VALUES, "CL_MEM_READ_ONLY", flag))
    with fails(FAILED_PRECONDITION, "read-only"):
        write(tb, tensor, -VALUES)
