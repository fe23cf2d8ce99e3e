"""Closing, raw handles and threads."""

import contextlib
import ctypes
import gc
import pickle
import sys
import sysconfig
import threading
import weakref

import numpy as np
import pyarrow as pa
import pytest
import tensorbuf as tb


@pytest.mark.parametrize(
    "export",
    [
        tb.Tensor.numpy,
        tb.asarray,
        memoryview,
        pickle.PickleBuffer,
        np.asarray,
        np.from_dlpack,
        np.frombuffer,
        pa.array,
        lambda t: t[:],
        lambda t: np.ndarray(t.shape, buffer=t),
        lambda t: memoryview(t).obj,
    ],
)
def test_an_export_outlives_close(export):
    source = np.arange(4.0)
    alive = weakref.ref(source)
    with tb.asarray(source) as t:
        exported = export(t)
    del source, t
    assert alive() is not None and np.asarray(exported).tolist() == [0, 1, 2, 3]
    del exported
    assert alive() is None


def test_close_frees_once_the_exports_are_gone():
    before = tb.memory_stats().allocated_bytes
    t = tb.zeros(8, "uint8")
    t.numpy(), memoryview(t), t.__dlpack__(), repr(t)
    t.close()
    assert tb.memory_stats().allocated_bytes == before


MAKERS = [
    lambda: tb.zeros((1, 1), "int8"),
    lambda: tb.Storage.allocate(1),
    lambda: tb.File.from_bytes(b"\x02\0\0\0\0\0\0\0{}"),
    lambda: tb.Allocator("a", bytearray),
]


@pytest.mark.parametrize("make", MAKERS)
def test_every_use_after_close_raises(make):
    closed = make()
    closed.close()
    closed.close()
    assert closed.closed and "closed" in repr(closed)
    for name, member in vars(type(closed)).items():
        if isinstance(member, property):
            with pytest.raises(ValueError, match="closed"):
                getattr(closed, name)
    for use in (memoryview, tb.asarray, type(closed).new_handle, type(closed).__enter__):
        with pytest.raises(ValueError, match="closed"):
            use(closed)


@pytest.mark.parametrize("use", [tb.Tensor.reshape, tb.Tensor.transpose, tb.Tensor.__getitem__])
def test_closing_from_inside_an_argument(use):
    class Closer:
        def __index__(self):
            t.close()
            return 0

    t = tb.zeros(1, "int8")
    with pytest.raises(ValueError, match="closed"):
        use(t, Closer())


@pytest.mark.parametrize("make", MAKERS)
def test_raw_handles(make):
    owner = make()
    kind = type(owner)
    kind.retain(owner.handle).close()
    given = owner.new_handle()
    owner.close()
    with pytest.raises(ValueError, match="is no"):
        (tb.Storage if kind is tb.Tensor else tb.Tensor).adopt(given)
    with kind.adopt(given) as adopted:
        assert type(adopted) is kind and adopted.handle == given
    for bad in (given, 0, -1, 2**64):
        with pytest.raises(ValueError, match="handle"):
            kind.adopt(bad)


def test_a_handle_released_behind_our_back():
    t = tb.zeros(1, "int8")
    tb.Tensor.adopt(t.handle).close()
    for use in (t.numpy, t.copy, t.is_only_reference, lambda: t.shape, lambda: memoryview(t)):
        with pytest.raises(ValueError, match="released"):
            use()


def test_cycles_are_collected():
    source = np.zeros(4)
    alive = weakref.ref(source)
    t = tb.asarray(source)
    cycle = [t, memoryview(t), t.numpy(), pickle.PickleBuffer(t), t.__dlpack__()]
    cycle.append(cycle)
    del source, t, cycle
    gc.collect()
    assert alive() is None


def test_close_breaks_a_cycle_through_the_library():
    class Owner(bytearray):
        pass

    owner = Owner(b"a")
    owner.tensor, alive = tb.asarray(owner), weakref.ref(owner)
    del owner
    gc.collect()
    with alive().tensor as t:
        assert t.tolist() == [97]
    assert alive() is None


def test_a_long_chain_of_imports_does_not_overflow_the_stack(run_python):
    script = """
        import ctypes, tensorbuf as tb
        t = tb.zeros(1, "int8")
        for _ in range(50_000):
            t = tb.from_dlpack(tb.asarray((ctypes.c_int8 * 1).from_buffer(t)))
        del t
        print(tb.memory_stats().live_storages)
    """
    assert run_python(script) == "0"


def test_a_long_copy_lets_another_thread_close_its_tensor():
    t = tb.array(np.ones(2**22, "float32"))
    start = threading.Event()
    closer = threading.Thread(target=lambda: (start.wait(), t.close()))
    closer.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # From here, only a call that releases the GIL lets `closer` run.
    try:
        start.set()
        copies = []
        with contextlib.suppress(ValueError):
            for _ in range(200):
                copies = [t.astype("int8")]
        assert t.closed
    finally:
        sys.setswitchinterval(interval)
        closer.join()
    assert all(copy.numpy().all() for copy in copies)


@pytest.mark.parametrize("share", [tb.asarray, tb.from_dlpack, lambda a: tb.asarray(pa.array(a))])
def test_the_last_reference_goes_on_a_native_thread(plugin, share):
    source, threads = np.arange(4), []
    weakref.finalize(source, lambda: threads.append(threading.get_ident()))
    handle = share(source).new_handle()
    del source
    assert threads == []
    ctypes.CDLL(plugin).ReleaseOnThread(ctypes.c_uint64(handle))
    assert len(threads) == 1
    # With no GIL, Python hands an object back to the thread that made it.
    assert threads != [threading.get_ident()] or sysconfig.get_config_var("Py_GIL_DISABLED")
