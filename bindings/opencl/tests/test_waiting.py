"""Conformance: for every delegate, copies that are slow, fail or outlive their tensors."""

import ctypes
import time
from ctypes import c_uint64

import numpy as np
import pytest
from devices import (
    DEADLINE_EXCEEDED,
    INTERNAL,
    PATIENCE,
    READ,
    WRITE,
    eventually,
)
from files import fails
from library import RESOURCE_EXHAUSTED
from numpy.testing import assert_array_equal
from tensors import VALUES, FenceCallback, fresh, new_fence, on_device, on_host, read, row, write

MOMENT_NS = 2_000_000

asynchronous = pytest.mark.parametrize(
    "device", ["opencl", "opencl out of order", "python asynchronous"], indirect=True
)


def are_blocked(jobs):
    time.sleep(0.02)
    return not any(job.done() for job in jobs)


def test_many_threads_share_one_download(tb, device, threads):
    tensor = on_device(tb, device)
    gate = device.hold_next_copy()
    jobs = [threads.submit(read, tb, row(tb, tensor, index % 3)) for index in range(8)]
    assert are_blocked(jobs) and tb.TensorData(tensor) is None
    gate.open()
    for index, job in enumerate(jobs):
        assert_array_equal(job.result(PATIENCE), VALUES[index % 3])
    assert device.take_steps() == ["download"]


def test_many_threads_share_one_upload(tb, device, threads):
    tensor = on_host(tb, device)
    gate = device.hold_next_copy()
    jobs = [threads.submit(device.values, tensor) for _ in range(8)]
    assert are_blocked(jobs)
    gate.open()
    for job in jobs:
        assert_array_equal(job.result(PATIENCE), VALUES)
    assert device.take_steps() == ["upload"]


def test_threads_that_race_with_no_gate(tb, device, threads):
    tensor = on_device(tb, device)
    for amount in range(1, 31):
        device.add(tensor, 1)
        for values in threads.map(read, [tb] * 4, [tensor] * 4):
            assert_array_equal(values, VALUES + amount)
    assert device.take_steps() == ["download"] * 30


def test_an_upload_lets_the_host_read_but_not_write(tb, device, threads):
    tensor = on_host(tb, device)
    gate = device.hold_next_copy()
    upload = threads.submit(device.buffer, tensor, READ)
    assert gate.reached.wait(PATIENCE)
    assert_array_equal(read(tb, tensor), VALUES)
    assert tb.TensorMutableData(tensor) is None
    writer = threads.submit(write, tb, tensor, -VALUES)
    assert are_blocked([writer])
    gate.open()
    upload.result(PATIENCE), writer.result(PATIENCE)
    assert_array_equal(device.values(tensor), -VALUES)


def test_a_slow_download_does_not_undo_a_later_write(tb, device, threads):
    tensor = on_device(tb, device)
    gate = device.hold_next_copy()
    download = threads.submit(tb.TensorWaitForReadReady, tensor, -1, None)
    assert gate.reached.wait(PATIENCE)
    writer = threads.submit(write, tb, tensor, -VALUES)
    assert are_blocked([writer])
    gate.open()
    download.result(PATIENCE), writer.result(PATIENCE)
    assert_array_equal(read(tb, tensor), -VALUES)
    assert device.take_steps() == ["download"]


def test_a_refused_download_stays_stale_and_is_tried_again(tb, device):
    tensor = on_device(tb, device)
    device.refuse_next_copy()
    with fails(RESOURCE_EXHAUSTED):
        read(tb, tensor)
    assert (tb.TensorIsStale(tensor), tb.TensorData(tensor)) == (1, None)
    assert_array_equal(read(tb, tensor), VALUES)
    assert device.take_steps() == ["download", "download"]


def test_a_download_that_fails_late_tells_all_who_waited(tb, device, threads):
    tensor = on_device(tb, device)
    gate = device.hold_next_copy()
    jobs = [threads.submit(read, tb, tensor) for _ in range(4)]
    assert gate.reached.wait(PATIENCE) and eventually(lambda: all(job.running() for job in jobs))
    # No call tells when a thread has begun to wait; one that comes too late tries again.
    assert are_blocked(jobs)
    gate.open(fail=True)
    errors = [error for job in jobs if (error := job.exception(PATIENCE))]
    assert {error.code for error in errors} == {device.failure_code}
    assert all("ended with error" in str(error) for error in errors)
    if len(errors) == len(jobs):
        assert (tb.TensorIsStale(tensor), tb.TensorData(tensor)) == (1, None)
    assert_array_equal(read(tb, tensor), VALUES)
    assert device.take_steps() == ["download", "download"]


@pytest.mark.parametrize("late", [False, True])
def test_a_failed_upload_keeps_the_host_and_is_tried_again(tb, device, threads, late):
    tensor = on_host(tb, device)
    version = tb.TensorVersion(tensor)
    if late:
        threads.submit(device.hold_next_copy().open, fail=True)
    else:
        device.refuse_next_copy()
    with fails(device.failure_code if late else RESOURCE_EXHAUSTED):
        device.buffer(tensor, WRITE)
    assert (tb.TensorIsStale(tensor), tb.TensorVersion(tensor)) == (0, version)
    assert_array_equal(tb.array(tensor), VALUES)
    assert_array_equal(device.values(tensor), VALUES)
    assert device.take_steps() == ["upload", "upload"]


@asynchronous
def test_a_copy_goes_on_after_a_timeout(tb, device):
    tensor = on_device(tb, device)
    gate = device.hold_next_copy()
    for timeout_ns in 0, MOMENT_NS:
        with fails(DEADLINE_EXCEEDED):
            tb.TensorWaitForReadReady(tensor, timeout_ns, None)
    gate.open()
    assert eventually(lambda: tb.TensorData(tensor))
    assert_array_equal(tb.array(tensor), VALUES)
    assert device.take_steps() == ["download"]


@asynchronous
def test_a_write_on_the_device_during_a_download_is_not_lost(tb, device):
    tensor = on_device(tb, device)
    gate = device.hold_next_copy()
    with fails(DEADLINE_EXCEEDED):
        tb.TensorWaitForReadReady(tensor, MOMENT_NS, None)
    tb.TensorSetStale(tensor)
    gate.open()
    read(tb, tensor)
    assert device.take_steps() == ["download", "download"]


@asynchronous
@pytest.mark.parametrize("fail", [False, True])
@pytest.mark.parametrize("step", ["download", "upload"])
def test_a_pending_copy_keeps_both_sides(tb, device, step, fail):
    tensor = fresh(tb, device)
    if step == "upload":
        write(tb, tensor, VALUES)
    else:
        device.fill(tensor, 7)
    gate = device.hold_next_copy()
    with fails(DEADLINE_EXCEEDED):
        if step == "upload":
            device.buffer(tensor, READ, MOMENT_NS)
        else:
            tb.TensorWaitForReadReady(tensor, MOMENT_NS, None)
    tb.release_all()
    assert device.steps == [step]
    gate.open(fail)
    assert eventually(lambda: device.steps == [step, "free", "destroy"])


def test_readers_wait_for_a_producer_s_fence(tb, device, threads):
    tensor = on_host(tb, device)
    signal, fence = new_fence(tb)
    own = tb.make(tb.TensorAttachFence, tensor, fence, WRITE)
    reader = threads.submit(read, tb, tensor)
    for _ in range(2):
        device.add(own, 1)
        assert are_blocked([reader])
    assert device.take_steps() == ["upload"]
    tb.SignalFence(signal, 0)
    assert_array_equal(reader.result(PATIENCE), VALUES + 2)
    assert device.take_steps() == ["download"]


def test_what_a_producer_writes_on_the_host_is_uploaded(tb, device):
    tensor = on_host(tb, device)
    device.values(tensor)
    signal, fence = new_fence(tb)
    own = tb.make(tb.TensorAttachFence, tensor, fence, WRITE)
    ctypes.memmove(tb.TensorMutableData(own), (-VALUES).tobytes(), VALUES.nbytes)
    tb.SignalFence(signal, 0)
    assert_array_equal(device.values(tensor), -VALUES)
    assert device.take_steps() == ["upload", "upload"]


def test_a_failed_producer_s_bytes_are_not_fetched(tb, device):
    tensor = on_device(tb, device)
    signal, fence = new_fence(tb)
    device.add(tb.make(tb.TensorAttachFence, tensor, fence, WRITE), 1)
    tb.SignalFence(signal, tb.NewStatus(INTERNAL, b"the kernel crashed"))
    for use in lambda: read(tb, tensor), lambda: device.values(tensor):
        with fails(INTERNAL, "the kernel crashed"):
            use()
    assert device.take_steps() == []
    device.fill(tensor, 7)
    assert_array_equal(read(tb, tensor), np.full_like(VALUES, 7))


def test_a_fence_s_callback_may_read_the_tensor(tb, device):
    tensor, seen = on_device(tb, device), []
    signal, fence = new_fence(tb)
    device.add(tb.make(tb.TensorAttachFence, tensor, fence, WRITE), 1)
    callback = FenceCallback(lambda *_: seen.append(read(tb, tensor)))
    tb.OnFenceDone(fence, callback, None, 0)
    tb.SignalFence(signal, 0)
    assert_array_equal(seen, [VALUES + 1])


@pytest.mark.parametrize("make", [on_host, on_device, fresh])
def test_the_buffer_is_freed_once_and_the_delegate_after_it(tb, device, make):
    tensor, last = make(tb, device), c_uint64()
    tb.Index(tensor, 0, 1, last)
    tb.release_all()
    tb.TensorSetStale(last)
    read(tb, last)
    assert device.take_steps() == ["download"]
    tb.Release(last)
    assert eventually(lambda: device.steps == ["free", "destroy"])
