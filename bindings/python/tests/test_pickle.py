"""Pickling, and travel between Dask's workers."""

import os
import pickle

import numpy as np
import pytest
import tensorbuf as tb
from distributed import Client, LocalCluster
from distributed.protocol import deserialize, serialize

VIEWS = [
    lambda t: t,
    lambda t: t[1],
    lambda t: t[1, 1, 1],
    lambda t: t[:0],
    lambda t: t.transpose(2, 0, 1),
    lambda t: t[::-1, :, ::2],
    lambda t: t[0, 0].broadcast_to((2, 4)),
    lambda t: t.as_readonly(),
    lambda t: t.astype("int4")[1],
]


def sample():
    return tb.array(np.arange(24).reshape(2, 3, 4), "bfloat16").with_name("w")


def facts(t):
    return t.dtype, t.shape, t.name, t.readonly, t.tolist()


@pytest.mark.parametrize("protocol", range(6))
def test_every_protocol_keeps_everything(protocol):
    for view in VIEWS:
        t = view(sample())
        assert facts(pickle.loads(pickle.dumps(t, protocol))) == facts(t)
    for data in (b"ab", bytearray(b"ab")):
        back = pickle.loads(pickle.dumps(tb.Storage.wrap(data), protocol))
        assert (bytes(back), back.readonly) == (b"ab", isinstance(data, bytes))


@pytest.mark.parametrize("view", [VIEWS[index] for index in (0, 1, 2, 4, 7, 8)])
def test_out_of_band_is_no_copy_and_only_the_views_bytes(view):
    t, buffers = view(sample()), []
    expected = t.address, facts(t)
    header = pickle.dumps(t, 5, buffer_callback=buffers.append)
    assert [buffer.raw().nbytes for buffer in buffers] == [t.nbytes]
    t.close()
    back = pickle.loads(header, buffers=buffers)
    assert (back.address, facts(back)) == expected


def test_the_received_buffer_is_checked():
    header = pickle.dumps(sample(), 5, buffer_callback=lambda _: None)
    assert pickle.loads(header, buffers=[bytes(48)]).readonly
    with pytest.raises(ValueError, match="47"):
        pickle.loads(header, buffers=[bytes(47)])


def test_the_native_functions_pickle_by_name():
    assert pickle.loads(pickle.dumps(tb.zeros)) is tb.zeros


def test_an_allocator_does_not_pickle():
    with pytest.raises(TypeError, match="Allocator"):
        pickle.dumps(tb.Allocator("a", bytearray), 0)


def test_dask_frames_are_the_tensors_own_bytes():
    t = tb.zeros(2**20, "bfloat16")
    header, frames = serialize(t)
    assert [tb.Storage.wrap(frame).address for frame in frames[1:]] == [t.address]
    assert deserialize(header, frames).address == t.address


def test_tensors_travel_between_dask_workers():
    def make():
        return os.getpid(), tb.array(np.arange(2**20).reshape(2**10, -1) % 251, "bfloat16").T

    def change(made):
        maker, t = made
        t[0, 0] = -1
        return maker, os.getpid(), t.storage.allocation_type, t

    local = {"host": "127.0.0.1", "dashboard_address": None}
    scheduler = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, scheduler_kwargs=scheduler, **local
        ) as cluster,
        Client(cluster) as client,
    ):
        first, second = client.nthreads()
        made = client.submit(make, workers=[first])
        maker, changer, origin, t = client.submit(change, made, workers=[second]).result()
        assert len({maker, changer, os.getpid()}) == 3
        assert origin == "custom"
        expected = (np.arange(2**20).reshape(2**10, -1) % 251).T
        expected[0, 0] = -1
        assert t.dtype == "bfloat16"
        np.testing.assert_array_equal(t.astype("int64").numpy(), expected)
        t.close()
