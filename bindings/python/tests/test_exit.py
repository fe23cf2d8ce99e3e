"""Callbacks and threads at the end of the interpreter."""

import pytest


@pytest.mark.parametrize(("when", "count"), [("AfterExit", 2), ("DuringExit", 2000)])
def test_native_code_lets_go_as_the_interpreter_ends(run_python, plugin, when, count):
    script = """
        import ctypes, mmap, sys
        import numpy as np, pyarrow as pa, tensorbuf as tb
        plugin = ctypes.CDLL(sys.argv[1])
        pages = tb.Allocator("pages", lambda size, _: mmap.mmap(-1, size))
        for make in (
            lambda: tb.asarray(bytearray(8)),
            lambda: tb.asarray(np.ones(8)),
            lambda: tb.from_dlpack(np.ones(8)),
            lambda: tb.from_arrow(pa.array(np.ones(8))),
            lambda: tb.empty(8, "int8", allocator=pages),
        ):
            for _ in range(int(sys.argv[3])):
                plugin.Hold(ctypes.c_uint64(make().new_handle()))
        pages.close()
        plugin["ReleaseHeld" + sys.argv[2]]()
    """
    assert run_python(script, plugin, when, count) == "0 live"


@pytest.mark.parametrize(
    "work",
    [
        "big.copy()",
        "tb.asarray(Slow(8)).close()",
        "tb.asarray(Slow(8))",
        "tb.empty([Slow()], 'int8')",
        "tb.empty(8, 'int8', allocator=tb.Allocator('slow', lambda n, a: Slow(n + a)))",
        "tb.Buffer().put(tb.Storage.wrap(Slow(8)))",
    ],
)
def test_daemon_threads_are_inside_the_package_at_exit(run_python, work):
    script = f"""
        import sys, threading, time, types
        import tensorbuf as tb

        # On Windows, time.sleep fails as the interpreter ends.
        held = threading.Lock()
        held.acquire()

        class Slow(bytearray):
            def __del__(self, wait=held.acquire):
                wait(timeout=0.002)
            def __index__(self):
                self.__del__()
                return 1

        def work(big=tb.zeros(2**20, "int8")):
            while True:
                {work}

        # Keeps the ending interpreter around until every daemon has asked for the GIL.
        class Linger:
            def __del__(self, wait=held.acquire):
                wait(timeout=0.1)
        sys.modules["linger"] = types.ModuleType("linger")
        sys.modules["linger"].linger = Linger()

        for _ in range(4):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.05)
        print("done")
    """
    assert run_python(script) == "done"


def test_python_may_end_with_delegates_and_waits_alive(run_python, plugin):
    script = """
        import ctypes, sys, threading, time, tensorbuf as tb
        plugin = ctypes.CDLL(sys.argv[1])
        delegate = tb.Delegate("d", copy_from=lambda *_: time.sleep(0.001), free=abs)
        def stale():
            return tb.asarray(delegate.new_storage(8, 0))
        def read():
            while True:
                stale().tolist()
        done, fence = tb.Fence.create()
        for target in (read, fence.wait):
            threading.Thread(target=target, daemon=True).start()
        time.sleep(0.01)
        plugin.ReadAfterExit(ctypes.c_uint64(stale().new_handle()))
    """
    assert "the Python interpreter has ended" in run_python(script, plugin)


def test_callbacks_run_on_a_worker_in_every_atexit_handler(run_python):
    script = """
        import atexit, threading
        go = threading.Event()
        def finish():
            go.set()
            worker.join()
        atexit.register(finish)  # Before the import, so it runs after the package's handler.
        import tensorbuf as tb

        def copy_from(number, host):
            host[0] = number
        def work():
            go.wait()
            allocator = tb.Allocator("a", lambda n, a: bytearray(n + a), lambda _: print("block"))
            tb.empty(8, "int8", allocator=allocator).close()
            print(*bytes(tb.Delegate("d", copy_from=copy_from, free=print).new_storage(1, 7)))
        worker = threading.Thread(target=work, daemon=True)
        worker.start()
    """
    assert run_python(script).split() == ["block", "7", "7"]


@pytest.mark.parametrize(
    "work",
    [
        "tb.empty(8, 'int8', allocator=allocator)",
        "tb.zeros(2**20, 'int8', allocator=allocator)",
        "tb.asarray(delegate.new_storage(8, 0)).tolist()",
        "bytes(delegate.new_storage(8, 0))",
    ],
)
def test_a_daemon_gets_its_callbacks_for_as_long_as_it_runs(run_python, work):
    script = f"""
        import atexit, threading
        import tensorbuf as tb
        allocator = tb.Allocator("a", lambda n, a: bytearray(n + a))
        delegate = tb.Delegate("d", copy_from=lambda *_: None)
        go = threading.Event()
        def work():
            go.wait()
            {work}
            print("done")
        worker = threading.Thread(target=work, daemon=True)
        worker.start()

        # Goes after every handler has run, and lets the daemon run then.
        class Linger:
            def __del__(self):
                go.set()
                worker.join()
        atexit.register(id, Linger())
    """
    assert run_python(script) == "done"


@pytest.mark.parametrize(
    "release",
    [
        "pass",  # Left to the handler, which runs after the package's.
        "atexit._clear(); release()",  # A child of multiprocessing drops the handlers too.
    ],
)
def test_native_threads_get_callbacks_until_every_handler_has_run(run_python, plugin, release):
    script = f"""
        import atexit, ctypes, sys
        def release():
            ctypes.CDLL(sys.argv[1]).ReleaseOnThread(ctypes.c_uint64(handle))
        atexit.register(release)
        import tensorbuf as tb
        allocator = tb.Allocator("a", lambda n, a: bytearray(n + a), lambda _: print("freed"))
        handle = tb.empty(8, "int8", allocator=allocator).new_handle()
        {release}
    """
    assert run_python(script, plugin) == "freed"


@pytest.mark.parametrize(
    ("seconds", "release", "printed"),
    [
        (0.2, "plugin.Hold(handle); plugin.ReleaseHeldDuringExit()", "freed 0 live"),
        (600, "Thread(target=plugin.ReleaseOnThread, args=[handle], daemon=True).start()", ""),
    ],
)
def test_the_end_waits_a_while_for_a_native_threads_callback(
    run_python, plugin, seconds, release, printed
):
    script = f"""
        import ctypes, sys, time, tensorbuf as tb
        from threading import Event, Thread
        plugin, inside = ctypes.CDLL(sys.argv[1]), Event()
        def free(block):
            inside.set()
            time.sleep({seconds})
            print("freed", flush=True)
        with tb.Allocator("a", lambda n, a: bytearray(n + a), free) as allocator:
            handle = ctypes.c_uint64(tb.empty(8, "int8", allocator=allocator).new_handle())
        {release}
        inside.wait()
    """
    assert run_python(script, plugin).split() == printed.split()
