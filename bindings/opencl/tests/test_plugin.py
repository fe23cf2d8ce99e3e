"""What is the OpenCL plugin's own: queues, buffers, events, refusals and the library's file."""

import os
import re
import subprocess
import sys
from ctypes import c_size_t, c_uint32, c_uint64, c_void_p

import pytest
import tensorbuf
from devices import (
    DEADLINE_EXCEEDED,
    INTERNAL,
    PATIENCE_NS,
    READ,
    WRITE,
    PythonDevice,
    eventually,
)
from files import fails
from library import INVALID_ARGUMENT, constant
from numpy.testing import assert_array_equal
from opencl import (
    MEM_REFERENCE_COUNT,
    OUT_OF_RESOURCES,
    PLUGIN_FUNCTIONS,
    PLUGIN_PATH,
    Context,
    call,
    get_info,
)
from tensors import VALUES, FenceCallback, new_fence, on_device, on_host, read

opencl = pytest.mark.parametrize("device", ["opencl"], indirect=True)
either_order = pytest.mark.parametrize("device", ["opencl", "opencl out of order"], indirect=True)


def output(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@either_order
def test_a_download_waits_for_a_kernel_that_has_no_fence(tb, device, context):
    tensor, start = on_device(tb, device), context.user_event()
    device.enqueue(tensor, WRITE, 2, 0, after=start)
    with fails(DEADLINE_EXCEEDED):
        tb.TensorWaitForReadReady(tensor, 50_000_000, None)
    call("SetUserEventStatus", start, 0)
    assert_array_equal(read(tb, tensor), VALUES * 2)


@either_order
def test_an_upload_waits_for_a_kernel_that_has_no_fence(tb, device, context):
    tensor, start = on_device(tb, device), context.user_event()
    device.enqueue(tensor, WRITE, 2, 0, after=start)
    tb.CopyTensor(tensor, tb.wrap(-VALUES), 0)
    with fails(DEADLINE_EXCEEDED):
        device.buffer(tensor, READ, 50_000_000)
    call("SetUserEventStatus", start, 0)
    assert_array_equal(device.values(tensor), -VALUES)


@opencl
@pytest.mark.parametrize("early", [False, True])
@pytest.mark.parametrize("state", [0, OUT_OF_RESOURCES])
def test_an_event_becomes_a_fence(tb, plugin, device, context, state, early):
    event = context.user_event()
    if early:
        call("SetUserEventStatus", event, state)
    fence = tb.make(plugin.FenceFromEvent, event)
    assert tb.FenceIsDone(fence) == early
    if not early:
        call("SetUserEventStatus", event, state)
    call("ReleaseEvent", event)
    if state == 0:
        tb.WaitForFence(fence, PATIENCE_NS)
    else:
        with fails(INTERNAL, "ended with error -5"):
            tb.WaitForFence(fence, PATIENCE_NS)


@either_order
def test_a_kernel_s_event_ends_a_fence_whose_callback_reads(tb, plugin, device, context):
    tensor, start, seen = on_host(tb, device), context.user_event(), []
    signal, fence = new_fence(tb)
    own = tb.make(tb.TensorAttachFence, tensor, fence, WRITE)
    event = device.enqueue(own, WRITE, 3, 0, after=start)
    plugin.SignalOnEvent(event, signal)
    call("ReleaseEvent", event)
    device.callback = FenceCallback(lambda *_: seen.append(read(tb, tensor)))
    tb.OnFenceDone(fence, device.callback, None, 0)
    assert (tb.FenceIsDone(fence), device.take_steps()) == (0, ["upload"])
    call("SetUserEventStatus", start, 0)
    assert eventually(lambda: seen)
    assert_array_equal(seen, [VALUES * 3])


@either_order
def test_a_kernel_that_never_runs_fails_its_readers(tb, plugin, device, context):
    tensor, start = on_device(tb, device), context.user_event()
    event = device.enqueue(tensor, WRITE, 3, 0, after=start)
    tb.TensorAttachFence(tensor, tb.make(plugin.FenceFromEvent, event), WRITE, None)
    call("SetUserEventStatus", start, OUT_OF_RESOURCES)
    with fails(INTERNAL, "an OpenCL event ended with error"):
        read(tb, tensor)
    assert device.take_steps() == []


@opencl
def test_the_python_package_takes_the_delegate(device):
    with (
        tensorbuf.Delegate.retain(device.delegate) as delegate,
        tensorbuf.zeros(3, "float32") as tensor,
    ):
        delegate.bind(tensor)
        device.add(tensor.handle, 5)
        assert tensor.stale
        assert tensor.tolist() == [5, 5, 5]
    assert device.take_steps()[:2] == ["upload", "download"]


@opencl
def test_the_queue_and_an_adopted_buffer_are_the_caller_s(tb, plugin, device, context):
    def references():
        return get_info("MemObject", buffer, MEM_REFERENCE_COUNT, c_uint32()).value

    queue, buffer, storage = c_void_p(), context.buffer(VALUES), c_uint64()
    plugin.DelegateQueue(device.delegate, queue)
    assert queue.value == device.queue.value
    with fails(INVALID_ARGUMENT, "flags"):
        plugin.NewStorage(device.delegate, buffer, 0, 1 << 30, storage)
    assert references() == 1
    plugin.NewStorage(device.delegate, buffer, 0, 0, storage)
    assert (references(), tb.StorageSize(storage)) == (2, VALUES.nbytes)
    tb.Release(storage)
    assert references() == 1


@opencl
def test_a_buffer_of_another_context_or_an_image(tb, plugin, device, context):
    for buffer, reason in (Context().buffer(VALUES), "another context"), (context.image(), "image"):
        with fails(INVALID_ARGUMENT, reason):
            tb.make(plugin.NewStorage, device.delegate, buffer, 0, 0)


@opencl
def test_bad_arguments(tb, plugin, device, context):
    python = PythonDevice(tb, is_asynchronous=False)
    ours, tensor, foreign = device.delegate, on_host(tb, device), on_host(tb, python)
    buffer, event, (signal, fence) = context.buffer(VALUES), context.user_event(), new_fence(tb)
    handle, pointer, offset = c_uint64(), c_void_p(), c_size_t()
    for name, function, *arguments in [
        ("out", plugin.NewDelegate, None, None),
        ("queue", plugin.DelegateQueue, ours, None),
        ("delegate", plugin.DelegateQueue, 0, pointer),
        ("delegate", plugin.DelegateQueue, tensor, pointer),
        ("delegate", plugin.DelegateQueue, python.delegate, pointer),
        ("delegate", plugin.NewStorage, python.delegate, buffer, 0, 0, handle),
        ("buffer", plugin.NewStorage, ours, None, 0, 0, handle),
        ("allocator", plugin.NewStorage, ours, buffer, tensor, 0, handle),
        ("out", plugin.NewStorage, ours, buffer, 0, 0, None),
        ("delegate", plugin.TensorBuffer, foreign, python.delegate, READ, 0, pointer, offset),
        ("tensor", plugin.TensorBuffer, 0, ours, READ, 0, pointer, offset),
        ("access", plugin.TensorBuffer, tensor, ours, 0, 0, pointer, offset),
        ("buffer", plugin.TensorBuffer, tensor, ours, READ, 0, None, offset),
        ("offset", plugin.TensorBuffer, tensor, ours, READ, 0, pointer, None),
        ("event", plugin.SignalOnEvent, None, signal),
        ("signal", plugin.SignalOnEvent, event, fence),
        ("event", plugin.FenceFromEvent, None, handle),
        ("out", plugin.FenceFromEvent, event, None),
    ]:
        outputs = [
            given for given in arguments if any(given is x for x in (handle, pointer, offset))
        ]
        for given in outputs:
            given.value = 7
        with fails(INVALID_ARGUMENT, name):
            function(*arguments)
        assert not any(given.value for given in outputs)
    assert "upload" not in device.take_steps() + python.take_steps()


def run_with_plugin(code, **environment):
    start = "import ctypes, _ctypes, sys; plugin = ctypes.CDLL(sys.argv[1]); "
    start += "delegate = ctypes.c_uint64(); "
    start += "status = plugin.TBCL_NewDelegate(None, ctypes.byref(delegate)); "
    return output(sys.executable, "-c", start + code, PLUGIN_PATH, env=os.environ | environment)


def test_no_driver(tmp_path):
    code = "print(plugin.TB_GetCode(status), delegate.value)"
    unavailable = constant("CODE_UNAVAILABLE")
    assert run_with_plugin(code, OCL_ICD_VENDORS=str(tmp_path)) == f"{unavailable} 0\n"


def test_a_delegate_outlives_dlclose():
    code = "release = plugin.TB_Release; _ctypes.dlclose(plugin._handle); "
    assert run_with_plugin(code + "print(status, release(delegate))") == "0 0\n"


def test_it_exports_exactly_its_header_s_functions():
    exported = re.findall(r" [^A] (\S+)", output("nm", "--dynamic", "--defined-only", PLUGIN_PATH))
    names = {re.fullmatch(r"TBCL_(\w+)@@TENSORBUF_OPENCL_1\.\d+", name)[1] for name in exported}
    assert names == set(PLUGIN_FUNCTIONS)
