"""Fences, and the waits that reads, writes and exports hide."""

import asyncio
import contextlib
import copy
import io
import os
import pickle
import select
import signal
import threading
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pyarrow as pa
import pytest
import tensorbuf as tb

VALUES = [1, 2, 3, 4]


def saved(t):
    with tb.Writer(format="npy") as writer:
        writer.declare("t", t.shape, t.dtype)
        writer.write("t", t)
    return np.load(io.BytesIO(writer.contents))


def through_buffer(t):
    with tb.Buffer() as buffer:
        buffer.put(t.storage)
        return bytes(buffer)


def assigned(t):
    target = tb.empty(4, "int32")
    target[...] = t
    return target.tolist()


READS = {
    "tolist": tb.Tensor.tolist,
    "tobytes": tb.Tensor.tobytes,
    "astype": lambda t: t.astype("int64").tolist(),
    "copy": lambda t: copy.copy(t).tolist(),
    "assignment": assigned,
    "resize": lambda t: t.resize(4).tolist(),
    "numpy": tb.Tensor.numpy,
    "asarray": np.asarray,
    "memoryview": memoryview,
    "storage": lambda t: bytes(t.storage),
    "dlpack": np.from_dlpack,
    "dlpack copy": lambda t: np.from_dlpack(t, copy=True),
    "arrow": lambda t: pa.array(t).to_pylist(),
    "pickle": lambda t: pickle.loads(pickle.dumps(t, 5)).tolist(),
    "multiprocessing": lambda t: pickle.loads(ForkingPickler.dumps(t)).tolist(),
    "proto": lambda t: tb.from_proto(t.to_proto()).tolist(),
    "save": saved,
    "buffer": through_buffer,
}
WRITES = {
    "assignment": lambda t: t.copy_from(0),
    "write": lambda t: t.write(bytes(4)),
    "reset": tb.Tensor.reset_variable,
    "readinto": lambda t: io.BytesIO(bytes(4)).readinto(t),
    "announcement": lambda t: (t.wait_until_ready(write=True), t.numpy().fill(0)),
}


@contextlib.contextmanager
def soon(action):
    """Runs `action` on a thread, which can only be if the waiting one lets go of the GIL."""
    timer = threading.Timer(0.01, action)
    timer.start()
    try:
        yield
    finally:
        timer.join()


def assert_ends_on_ctrl_c(call, *args):
    # A shell's background jobs inherit an ignored SIGINT.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), soon(lambda: signal.raise_signal(signal.SIGINT)):
        call(*args)
    signal.signal(signal.SIGINT, before)


def test_a_fence_ends_once():
    done, fence = tb.Fence.create()
    with pytest.raises(TimeoutError, match="still pending"):
        fence.wait(0.001)
    assert not fence.done and select.select([fence], [], [], 0)[0] == []
    with soon(done.succeed):
        fence.wait()
    assert fence.done and select.select([fence], [], [], 0)[0] == [fence]
    with pytest.raises(ValueError, match="closed"):
        done.fail(OSError())
    fence.wait(0)


@pytest.mark.parametrize(
    ("error", "raised"),
    [(OSError, RuntimeError), (TimeoutError, RuntimeError), (MemoryError, MemoryError)],
)
def test_waiters_learn_of_an_exception(error, raised):
    done, fence = tb.Fence.create()
    with pytest.raises(error), done:
        raise error("why")
    with pytest.raises(raised, match=f"{error.__name__}: why"):
        fence.wait()


def test_a_dropped_signal_fails_its_fence():
    fence = tb.Fence.create()[1]
    with pytest.raises(RuntimeError, match="signal"):
        fence.wait()


def test_awaiting_holds_no_thread_and_no_descriptor():
    async def wait(fence):
        await fence

    async def main():
        def held():
            return threading.active_count(), len(os.listdir("/proc/self/fd"))

        before, pairs = held(), [tb.Fence.create() for _ in range(200)]
        tasks = [asyncio.create_task(wait(fence)) for _, fence in pairs * 2]
        await asyncio.sleep(0)
        assert held() == before and not any(task.done() for task in tasks)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(pairs[1][1], 0.001)
        pairs[0][0].fail(OSError("lost"))
        with soon(lambda: [done.succeed() for done, _ in pairs[1:]]):
            return list(map(repr, await asyncio.gather(*tasks, return_exceptions=True)))

    results = asyncio.run(main())
    assert "OSError: lost" in results[0] and results == [results[0], *["None"] * 199] * 2


def test_a_fence_may_outlive_the_loop_that_awaited_it():
    done, fence = tb.Fence.create()
    with pytest.raises(asyncio.TimeoutError):
        asyncio.run(asyncio.wait_for(fence, 0.001))
    done.succeed()
    fence.wait(0)


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_every_read_waits_for_a_writer(read):
    t = tb.zeros(4, "uint8", shared=True)
    t.numpy()
    done, fence = tb.Fence.create()
    own = t.attach_fence(fence, "write")
    assert t.address is t.storage.address is None and "[0" not in repr(t)
    assert_ends_on_ctrl_c(read, t)
    with soon(lambda: (own.copy_from(VALUES), done.succeed())):
        assert list(read(t)) == VALUES


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_no_read_gives_what_a_failed_writer_left(read):
    t = tb.zeros(4, "uint8")
    done, fence = tb.Fence.create()
    t.attach_fence(fence, "write")
    done.fail(OSError("unplugged"))
    with pytest.raises(RuntimeError, match="unplugged"):
        read(t)
    assert "[0" not in repr(t)
    t[...] = VALUES
    assert list(read(t)) == VALUES


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_every_write_waits_for_a_reader(write):
    t, seen = tb.zeros(4, "uint8", variable=True), []
    t[...] = VALUES
    done, fence = tb.Fence.create()
    own, version = t.attach_fence(fence, "read"), t.version
    assert_ends_on_ctrl_c(write, t)
    assert t.tolist() == VALUES and t.version == version
    with soon(lambda: (seen.extend(own.tolist()), done.succeed())):
        write(t)
    assert (seen, t.tolist()) == (VALUES, [0] * 4) and t.version > version


def test_explicit_waits_obey_ctrl_c_and_timeouts():
    t = tb.array(["a"])
    _done, fence = tb.Fence.create()
    t.attach_fence(fence, "overwrite")
    for wait in (fence.wait, t.wait_until_ready, t.tolist, t.to_tflite_strings):
        assert_ends_on_ctrl_c(wait)
    with pytest.raises(TimeoutError):
        t.wait_until_ready(timeout=0.06)
    with pytest.raises(ValueError, match="'append'"):
        t.attach_fence(fence, "append")


def test_changed_and_version_belong_to_all_views():
    t = tb.zeros((2, 2), "int8")
    assert (t.changed, t.version) == (True, 0)
    t.changed = False
    t.tolist(), np.asarray(t)
    with pytest.raises(ValueError):
        t.copy_from([1, 2, 3])
    assert (t.T.changed, t.version) == (False, 0)
    t.T[0] = 1
    assert (t.changed, t.version) == (True, 1)
    t[1].changed = True
    assert t.version == 2


def test_ctrl_c_ends_a_long_save(tmp_path):
    endless = np.broadcast_to(np.random.default_rng(0).random(100_000), (100_000, 100_000))
    assert_ends_on_ctrl_c(lambda: tb.save(tmp_path / "a.npz", {"w": endless}, compress=True))
    assert list(tmp_path.iterdir()) == []
