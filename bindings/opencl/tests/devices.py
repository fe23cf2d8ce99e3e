"""What the conformance suite needs of a delegate, and a delegate written in Python."""

import contextlib
import itertools
import threading
import time
import weakref
from ctypes import c_int64, c_size_t

import numpy as np
import tensorbuf
from library import constant

READ = constant("ACCESS_READ")
WRITE = constant("ACCESS_WRITE")
OVERWRITE = constant("ACCESS_OVERWRITE")
NEW_BUFFER = constant("NO_BUFFER_HANDLE")
DEADLINE_EXCEEDED = constant("CODE_DEADLINE_EXCEEDED")
INTERNAL = constant("CODE_INTERNAL")

# In seconds. Only a test that is about to fail waits this long.
PATIENCE = 30
PATIENCE_NS = PATIENCE * 10**9


def eventually(condition):
    """For what an asynchronous delegate's own thread may be the one to do."""
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


class Gate:
    """Holds one copy back, until it is let through or fails."""

    def __init__(self):
        self.reached = threading.Event()
        self._opened = threading.Event()
        self._fails = False

    def open(self, fail=False):
        assert self.reached.wait(PATIENCE)
        self._fails = fail
        self._opened.set()

    def pass_through(self):
        self.reached.set()
        return self._opened.wait(PATIENCE) and not self._fails


class Device:
    """A delegate, with a record of its work that is kept outside the library.

    A subclass sets `delegate`, and has these:
    - adopt(array, allocator, flags): a storage for an existing buffer with the array's bytes
    - buffer(tensor, access, timeout_ns): the buffer and the offset, ready for a kernel
    - run(tensor, access, scale, shift): a kernel on a contiguous float32 tensor
    - peek(buffer, count): the first float32 values in a buffer, behind the library's back
    """

    failure_code = INTERNAL  # of a copy that fails at its gate

    def __init__(self, tb):
        self.tb = tb
        self.steps = []  # "download", "upload", "free" and "destroy"
        self._refuses = False
        self._gate = None

    def take_steps(self):
        """Those since this was last asked."""
        taken = self.steps[:]
        del self.steps[: len(taken)]
        return taken

    def refuse_next_copy(self):
        """With RESOURCE_EXHAUSTED, before it begins."""
        self._refuses = True

    def hold_next_copy(self):
        self._gate = self._new_gate()
        return self._gate

    def add(self, tensor, amount):
        self.run(tensor, WRITE, 1, amount)

    def fill(self, tensor, value):
        self.run(tensor, OVERWRITE, 0, value)

    def values(self, tensor):
        """What a kernel that reads the contiguous tensor would see."""
        buffer, offset = self.buffer(tensor, READ)
        values = self.peek(buffer, offset // 4 + self.tb.TensorElementCount(tensor))
        return values[offset // 4 :].reshape(self.tb.shape(tensor))

    def _new_gate(self):
        return Gate()

    def _begin_copy(self, step):
        """Whether to refuse it, and its gate or None."""
        self.steps.append(step)
        plan = self._refuses, self._gate
        self._refuses, self._gate = False, None
        return plan


class PythonDevice(Device):
    """A tensorbuf.Delegate whose buffers are NumPy arrays."""

    failure_code = constant("CODE_UNKNOWN")

    def __init__(self, tb, is_asynchronous):
        super().__init__(tb)
        self._is_asynchronous = is_asynchronous
        self._buffers = {}
        self._numbers = itertools.count()

        def free(buffer):
            self.steps.append("free")
            del self._buffers[buffer]

        weakref.finalize(free, self.steps.append, "destroy")
        with tensorbuf.Delegate(
            "python",
            allocate=lambda size: self._keep(np.full(size, 0xAB, np.uint8)),
            copy_from=lambda buffer, host: self._copy("download", host, self._buffers[buffer]),
            copy_to=lambda buffer, host: self._copy("upload", self._buffers[buffer], host),
            free=free,
        ) as delegate:
            self.delegate = tb.make(tb.Retain, delegate.handle)

    def adopt(self, array, allocator=0, flags=0):
        buffer = self._keep(np.frombuffer(array.tobytes(), np.uint8).copy())
        arguments = self.delegate, buffer, array.nbytes, allocator, flags
        return self.tb.make(self.tb.NewDelegateStorage, *arguments)

    def buffer(self, tensor, access, timeout_ns=PATIENCE_NS):
        buffer, offset = c_int64(), c_size_t()
        self.tb.TensorWaitForDeviceReady(tensor, self.delegate, access, timeout_ns, buffer, offset)
        return buffer.value, offset.value

    def run(self, tensor, access, scale, shift):
        buffer, offset = self.buffer(tensor, access)
        values = self._buffers[buffer][offset:][: self.tb.TensorByteSize(tensor)].view(np.float32)
        values[:] = values * scale + shift if scale else shift

    def peek(self, buffer, count):
        return self._buffers[buffer][: 4 * count].view(np.float32).copy()

    def _keep(self, array):
        number = next(self._numbers)
        self._buffers[number] = array
        return number

    def _copy(self, step, to, source):
        refuses, gate = self._begin_copy(step)
        if refuses:
            raise MemoryError("refused")

        def work():
            if gate and not gate.pass_through():
                raise RuntimeError("the copy ended with error -5")
            np.asarray(to)[:] = source

        def work_and_signal():
            with contextlib.suppress(RuntimeError), signal:
                work()

        if not self._is_asynchronous:
            return work()
        signal, fence = tensorbuf.Fence.create()
        threading.Thread(target=work_and_signal).start()
        return fence
