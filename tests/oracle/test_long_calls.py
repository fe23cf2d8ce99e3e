"""Calls that could go on for long: an interrupt check ends them, and fences cost linear time."""

import ctypes
import resource

import numpy as np
import pytest
from files import fails, start_save
from library import CANCELLED, SAVE_COMPRESS, c_type, constant, sized
from processes import run_in_child

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
READ, WRITE = constant("ACCESS_READ"), constant("ACCESS_WRITE")


def new_fence(tb):
    signal = ctypes.c_uint64()
    fence = tb.make(tb.NewFence, signal)
    return tb.own(signal.value), fence


@pytest.fixture
def interrupted(tb):
    """The thread's check lets a call go on once, and then stops it."""
    answers = [CANCELLED, 0]
    check, previous = sized(c_type("TB_InterruptCheck")), sized(c_type("TB_InterruptCheck"))
    check.callback = type(check.callback)(lambda _: answers.pop())
    tb.SetInterruptCheck(check, previous)
    assert not previous.callback
    yield fails(CANCELLED)
    tb.SetInterruptCheck(None, previous)
    assert previous.callback
    assert answers == []


@pytest.mark.parametrize("wait", ["fence", "queue", "read", "write", "copy"])
def test_an_interrupt_ends_any_wait(tb, interrupted, wait):
    tensor, (_, fence) = tb.tensor("int8", [4]), new_fence(tb)
    tb.TensorAttachFence(tensor, fence, WRITE, None)
    tokens, count = (ctypes.c_uint64 * 1)(), ctypes.c_size_t()
    waits = {
        "fence": lambda: tb.WaitForFence(fence, -1),
        "queue": lambda: tb.DrainReleaseQueue(tb.make(tb.NewReleaseQueue), -1, tokens, 1, count),
        "read": lambda: tb.TensorWaitForReadReady(tensor, -1, None),
        "write": lambda: tb.TensorWaitForWriteReady(tensor, -1, None),
        "copy": lambda: tb.clone(tensor, "float32"),
    }
    with interrupted:
        waits[wait]()


def test_an_interrupt_ends_a_save(tb, rng, tmp_path, interrupted):
    endless = np.broadcast_to(rng.random(100_000), (100_000, 100_000))
    with interrupted:
        start_save(tb, tmp_path / "a.npz", {"w": endless}, flags=SAVE_COMPRESS)


def one_fence_on_each_row(tb, rows):
    tensor, (signal, fence) = tb.tensor("int8", [rows, 2]), new_fence(tb)
    for row in range(rows):
        tb.TensorAttachFence(tb.make(tb.Index, tensor, 0, row), fence, WRITE, None)
    return tensor, [signal]


def readers_ahead_of_a_writer(tb, rows):
    tensor, fences = tb.tensor("int8", [2]), [new_fence(tb) for _ in range(rows)]
    for _, fence in fences:
        tb.TensorAttachFence(tensor, fence, WRITE if fence == fences[-1][1] else READ, None)
    return tensor, [signal for signal, _ in reversed(fences)]


def a_writer_for_each_row(tb, rows):
    tensor, fences = tb.tensor("int8", [rows, 2]), [new_fence(tb) for _ in range(rows)]
    for row, (_, fence) in enumerate(fences):
        tb.TensorAttachFence(tb.make(tb.Index, tensor, 0, row), fence, WRITE, None)
    return tensor, [signal for signal, _ in reversed(fences)]


@pytest.mark.parametrize(
    "attach", [one_fence_on_each_row, readers_ahead_of_a_writer, a_writer_for_each_row]
)
def test_many_turns_on_one_tensor_do_not_hang(tb, attach):
    def work():
        # It needs about a second. Work that grew with the square would need many minutes.
        resource.setrlimit(resource.RLIMIT_CPU, (40, 40))
        tensor, signals = attach(tb, 150_000)
        assert tb.TensorMutableData(tensor) is None
        for signal in signals:
            tb.SignalFence(signal, 0)
        tb.TensorWaitForWriteReady(tensor, 0, None)

    run_in_child(work)
