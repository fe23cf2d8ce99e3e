"""Conformance: for every delegate, long runs of uses against NumPy."""

import numpy as np
import pytest
from devices import PATIENCE, PATIENCE_NS, READ, WRITE
from numpy.testing import assert_array_equal
from tensors import VALUES, new_fence, on_device, on_host, read, row, write

TRANSFER_TO = {"host": "download", "device": "upload"}


def add_on_host(tb, tensor):
    tb.TensorWaitForWriteReady(tensor, PATIENCE_NS, None)
    tb.array(tensor)[...] += 1


@pytest.mark.parametrize("start", ["host", "device"])
def test_random_uses_cost_the_fewest_transfers(tb, device, start):
    rng = np.random.default_rng(len(start))
    tensor, expected = (on_host if start == "host" else on_device)(tb, device), VALUES.copy()
    parts = [(tensor, expected), *((row(tb, tensor, index), expected[index]) for index in range(3))]
    up_to_date = {start}
    for number in range(300):
        side, use = rng.choice(["host", "device"]), rng.choice(["read", "add", "fill"])
        view, values = parts[rng.choice([0, 0, 0, 1, 2, 3])]
        if use == "read":
            assert_array_equal(read(tb, view) if side == "host" else device.values(view), values)
        elif use == "add":
            values += 1
            add_on_host(tb, view) if side == "host" else device.add(view, 1)
        else:
            values[...] = number
            write(tb, view, values) if side == "host" else device.fill(view, number)

        needs_bytes = side not in up_to_date and not (use == "fill" and view == tensor)
        assert device.take_steps() == [TRANSFER_TO[side]] * needs_bytes, number
        up_to_date = up_to_date | {side} if use == "read" else {side}
        assert tb.TensorIsStale(tensor) == ("host" not in up_to_date)


def test_fenced_workers_on_both_sides_lose_no_update(tb, device, threads):
    tensor = on_host(tb, device)

    def add_on_device(own):
        device.add(own, 1)

    def check_is_whole(own):
        assert np.ptp(read(tb, own) - VALUES) == 0

    def repeat(access, work):
        for _ in range(25):
            signal, fence = new_fence(tb)
            try:
                work(tb.make(tb.TensorAttachFence, tensor, fence, access))
            finally:
                tb.SignalFence(signal, 0)

    works = (
        (WRITE, add_on_device),
        (WRITE, lambda own: add_on_host(tb, own)),
        (READ, check_is_whole),
    )
    for job in [threads.submit(repeat, *work) for work in works * 2]:
        job.result(PATIENCE)
    assert_array_equal(read(tb, tensor), VALUES + 100)
