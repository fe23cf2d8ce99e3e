"""Importing our own export does not keep the tensor that it came from."""

import pickle

import ml_dtypes
import numpy as np
import pytest
import tensorbuf as tb


def out_of_band(t):
    buffers = []
    return pickle.loads(pickle.dumps(t, 5, buffer_callback=buffers.append), buffers=buffers)


def check_nothing_piles_up(trip, dtype="float32"):
    expected = np.arange(6).reshape(2, 3).astype(dtype)
    first = tb.array(expected)
    t = trip(first)
    before = tb.memory_stats()
    for _ in range(100):
        t = trip(t)
    assert tb.memory_stats() == before
    assert t.shares_root(first) and t.tolist() == expected.tolist()


@pytest.mark.parametrize(
    "trip",
    [
        lambda t: tb.asarray(t.numpy()),
        lambda t: tb.asarray(memoryview(t)),
        lambda t: tb.asarray(np.asarray(t)[::-1].T).T[::-1],
        lambda t: tb.asarray(np.frombuffer(t, "float32")).reshape(2, 3),
        lambda t: tb.asarray(np.ndarray(t.shape, "float32", t)),
        lambda t: tb.asarray(memoryview(t).toreadonly()),
        lambda t: tb.from_dlpack(t.numpy()),
        lambda t: tb.Tensor.from_storage(tb.Storage.wrap(t.storage), t.shape, t.dtype),
        out_of_band,
    ],
)
def test_through_a_buffer(trip):
    check_nothing_piles_up(trip)


def test_through_an_array_of_ml_dtypes():
    check_nothing_piles_up(lambda t: tb.asarray(t.numpy()), ml_dtypes.bfloat16)


def test_what_comes_back_is_just_what_the_buffer_showed():
    t = tb.array(range(8), "int8").with_name("t")
    a = t.numpy()[2:6]
    a.flags.writeable = False
    t.close()
    back = tb.asarray(a)
    assert (back.name, back.address, back.storage.nbytes) == ("", a.ctypes.data, 4)
    assert back.readonly and back.storage.root.readonly


def test_an_array_of_pending_bytes_comes_back_without_waiting():
    t, (done, fence) = tb.zeros(2, "int8"), tb.Fence.create()
    a = t.numpy()
    t.attach_fence(fence, "write")
    with done:
        back = tb.asarray(a)
        back.wait_until_ready(write=True, timeout=0)
        back[...] = 3
    assert t.tolist() == [3, 3]


@pytest.mark.parametrize(
    "trip",
    [
        tb.from_dlpack,
        lambda t: tb.from_dlpack(t.__dlpack__(max_version=(1, 0))),
        lambda t: tb.from_dlpack(t.__dlpack__(), writable=True),
        lambda t: tb.from_dlpack(t[::-1])[::-1],
    ],
)
def test_through_dlpack(trip):
    check_nothing_piles_up(trip)


@pytest.mark.parametrize(
    "trip",
    [
        tb.from_arrow,
        lambda t: tb.asarray(t.to_arrow()),
        lambda t: tb.from_arrow(t.reshape(-1)).reshape(2, 3),
    ],
)
def test_through_arrow(trip):
    check_nothing_piles_up(trip)
