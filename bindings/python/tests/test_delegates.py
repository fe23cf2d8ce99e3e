"""Delegates written in Python, and a plugin's."""

import ctypes
import gc
import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tensorbuf as tb


class Device:
    """Buffers in a dict, and a log of what was done to them."""

    def __init__(self, is_async):
        self.buffers, self.log, self.error = {}, [], None
        self.is_async, self.numbers, self.threads = is_async, itertools.count(), []

    def delegate(self):
        copies = {"copy_from": self.copy_from, "copy_to": self.copy_to}
        return tb.Delegate("dict", allocate=self.allocate, free=self.buffers.pop, **copies)

    def allocate(self, size):
        number = next(self.numbers)
        self.buffers[number] = np.zeros(size, "uint8")
        return number

    def copy_from(self, number, host):
        return self.run("from", host, self.buffers[number])

    def copy_to(self, number, host):
        assert host.readonly
        return self.run("to", self.buffers[number], host)

    def run(self, direction, target, source):
        def copy():
            self.log.append(direction)
            if self.error:
                raise self.error("unplugged")
            target[:] = source

        if not self.is_async:
            return copy()
        done, fence = tb.Fence.create()

        def work():
            try:
                copy()
            except Exception as error:
                done.fail(error)
            else:
                done.succeed()

        self.threads.append(threading.Timer(0.005, work))
        self.threads[-1].start()
        return fence


@pytest.fixture(params=["sync", "async"])
def device(request):
    device = Device(request.param == "async")
    yield device
    while device.threads:
        device.threads.pop().join()
    gc.collect()
    assert device.buffers == {}


def on_device(device, values):
    number = device.allocate(len(values))
    device.buffers[number][:] = values
    return tb.asarray(device.delegate().new_storage(len(values), number))


def test_bytes_move_only_when_the_other_side_needs_them(device):
    delegate, t = device.delegate(), tb.array([1, 2, 3], "uint8")
    assert (t.delegate, t.buffer_handle, t.stale) == (None, None, False)
    delegate.bind(t)
    assert t[1:].wait_for_device_ready(t.delegate, "read") == (t.buffer_handle, 1)
    number, _ = t.wait_for_device_ready(delegate, "write")
    device.buffers[number] *= 2
    assert (t.stale, t.address, device.log) == (True, None, ["to"])
    assert "[1, 2" not in repr(t) and device.log == ["to"]
    assert np.asarray(t).tolist() == np.from_dlpack(t).tolist() == t.tolist() == [2, 4, 6]
    assert (t.stale, device.log) == (False, ["to", "from"])

    t.set_stale()
    t[...] = 7
    assert device.log == ["to", "from"]
    t.wait_for_device_ready(delegate, "write")
    device.buffers[number] += 1
    t[0] = 0
    assert (t.tolist(), device.log) == ([0, 8, 8], ["to", "from"] * 2)
    with pytest.raises(ValueError, match="already"):
        delegate.bind(t)


def test_many_threads_cause_one_copy(device):
    t = on_device(device, [4, 5])
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(tb.Tensor.tolist, [t] * 8)) == [[4, 5]] * 8
    assert device.log == ["from"]


@pytest.mark.parametrize("read", [tb.Tensor.tolist, np.asarray, np.from_dlpack, bytes])
def test_a_failed_copy_is_reported_and_tried_again_later(device, read):
    t, device.error = on_device(device, [4, 5]), OSError
    with pytest.raises(RuntimeError, match="OSError: unplugged"):
        read(t)
    assert t.stale and device.log == ["from"]
    device.error = None
    assert list(read(t)) == [4, 5]


def test_a_buffer_takes_no_host_memory_until_it_is_read(device):
    before = tb.memory_stats().allocated_bytes
    storage = device.delegate().new_storage(2**20, device.allocate(2**20))
    assert tb.memory_stats().allocated_bytes == before
    assert bytes(storage) == bytes(2**20)
    assert tb.memory_stats().allocated_bytes == before + 2**20


def test_a_view_that_a_callback_keeps_stays_valid():
    kept, freed = [], []

    def copy_from(number, host):
        kept.append(np.frombuffer(host, "uint8")[1:])
        kept[0].fill(9)

    bytes(tb.Delegate("d", copy_from=copy_from, free=freed.append).new_storage(2**22, 5))
    assert kept[0].min() == 9 and freed == []
    kept.clear()
    assert freed == [5]


def test_a_callbacks_mistakes_are_errors():
    def stale(copy_from, **more):
        return tb.asarray(tb.Delegate("d", copy_from=copy_from, **more).new_storage(1, 0))

    with pytest.raises(RuntimeError, match="None or a Fence, not int"):
        stale(lambda *_: 0).tolist()
    with pytest.raises(RuntimeError, match="signal"):
        stale(lambda *_: tb.Fence.create()[1]).tolist()
    own = [stale(lambda *_: own[0].tolist())]
    with pytest.raises(RuntimeError, match="ValueError"):
        own[0].tolist()
    own.clear()
    with pytest.raises(RuntimeError, match="buffer handle must be"):
        stale(print, allocate=lambda size: -1).delegate.new_storage(1)
    with pytest.raises(NotImplementedError, match="allocate"):
        stale(print).delegate.new_storage(1)
    with pytest.raises(TypeError, match="callable"):
        tb.Delegate("d", copy_from=print, free=1)


@pytest.mark.parametrize("read", [tb.Tensor.tolist, np.asarray])
def test_ctrl_c_inside_a_callback_reaches_the_caller(read):
    calls = []

    def copy_from(number, host):
        calls.append(number)
        signal.raise_signal(signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        read(tb.asarray(tb.Delegate("d", copy_from=copy_from).new_storage(1, 0)))
    signal.signal(signal.SIGINT, before)
    assert calls == [0]


def test_a_plugins_delegate(plugin):
    make = ctypes.CDLL(plugin).MakeDelegate
    make.restype = ctypes.c_uint64
    delegate = tb.Delegate.adopt(make())
    assert bytes(delegate.new_storage(3, 7)) == b"\7\7\7"
