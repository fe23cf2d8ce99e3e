"""`kill -9` of either side, after each step of passing a storage and at random moments."""

import ctypes
import itertools
import os
import select
import signal
import socket
import struct
import time

import pytest
from processes import allocate, child, contents, export, fill, import_

SIZE = 1 << 18
RANGE = struct.Struct("=QQ")
SENDER_STEPS, RECEIVER_STEPS = 6, 4

# A number of steps, or None for a random moment.
SENDER_DEATHS = [*range(3 * SENDER_STEPS), *[None] * 12]
RECEIVER_DEATHS = [*range(3 * RECEIVER_STEPS), *[None] * 12]


class Memories:
    """Hears from the kernel, through inotify, when it frees each watched memfd."""

    IN_DELETE_SELF = 0x400
    EVENT = struct.Struct("iIII")

    def __init__(self):
        self._libc = ctypes.CDLL(None)
        self.descriptor = self._libc.inotify_init1(os.O_CLOEXEC)
        self._live = set()

    def watch(self, file):
        path = f"/proc/self/fd/{file.fileno()}".encode()
        watch = self._libc.inotify_add_watch(self.descriptor, path, self.IN_DELETE_SELF)
        assert watch > 0
        self._live.add(watch)

    def live(self, timeout):
        """How many are left, once none has gone for `timeout` seconds."""
        while self._live and select.select([self.descriptor], [], [], timeout)[0]:
            events = self.EVENT.iter_unpack(os.read(self.descriptor, 1 << 16))
            self._live -= {watch for watch, mask, _, _ in events if mask & self.IN_DELETE_SELF}
        return len(self._live)


@pytest.fixture
def memories():
    memories = Memories()
    yield memories
    os.close(memories.descriptor)


@pytest.fixture
def channel():
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs:
        yield ours, theirs


def pattern(number):
    return struct.pack("=Q", number + 1) * (SIZE // 8)


def send(channel, file, offset, size):
    socket.send_fds(channel, [RANGE.pack(offset, size)], [file.fileno()])


def receive(channel):
    """What export() gave the sender, or None if that has gone."""
    message, descriptors, _, _ = socket.recv_fds(channel, RANGE.size, 1)
    return (open(descriptors[0], "rb"), *RANGE.unpack(message)) if message else None


def sender(tb, channel):
    for number in itertools.count():
        storage = allocate(tb, SIZE)
        yield
        fill(tb, storage, pattern(number))
        yield
        file, *extent = export(tb, storage)
        yield
        send(channel, file, *extent)
        yield
        file.close()
        yield
        tb.release_all()
        yield


def receiver(tb, channel):
    for number in itertools.count():
        file, *extent = receive(channel)
        yield
        storage = import_(tb, file, *extent)
        yield
        file.close()
        yield
        fill(tb, storage, pattern(number))
        yield


def die_after(count, steps):
    for _ in itertools.islice(steps, count):
        pass
    os.kill(os.getpid(), signal.SIGKILL)


def kill_soon(process, rng):
    time.sleep(rng.uniform(0, 0.002))
    process.kill()


@pytest.mark.parametrize("steps", SENDER_DEATHS)
def test_the_sender_is_killed(tb, rng, channel, memories, steps):
    ours, theirs = channel
    held = []
    with child(die_after, steps, sender(tb, theirs)) as process:
        theirs.close()
        if steps is None:
            select.select([ours], [], [])
            kill_soon(process, rng)
        process.join()
    assert process.exitcode == -signal.SIGKILL

    # What was sent waits in the socket, with nobody left at the other end.
    while message := receive(ours):
        with message[0] as file:
            memories.watch(file)
            held.append(import_(tb, *message))
    assert len(held) >= 1 if steps is None else len(held) == (steps + 2) // SENDER_STEPS
    assert [contents(tb, storage) for storage in held] == [pattern(n) for n in range(len(held))]
    assert memories.live(timeout=0) == len(held)
    tb.release_all()
    assert memories.live(timeout=10) == 0


@pytest.mark.parametrize("steps", RECEIVER_DEATHS)
def test_the_receiver_is_killed(tb, rng, channel, memories, steps):
    ours, theirs = channel
    # Forked first, so that it has only what it is sent.
    with child(die_after, steps, receiver(tb, theirs)) as process:
        held = [allocate(tb, SIZE) for _ in range(8)]
        for number, storage in enumerate(held):
            fill(tb, storage, pattern(number))
            file, *extent = export(tb, storage)
            with file:
                memories.watch(file)
                send(ours, file, *extent)
        if steps is None:
            kill_soon(process, rng)
        process.join()
    assert process.exitcode == -signal.SIGKILL

    theirs.close()
    assert [contents(tb, storage) for storage in held] == [pattern(n) for n in range(len(held))]
    assert memories.live(timeout=0) == len(held)
    tb.release_all()
    assert memories.live(timeout=10) == 0


def test_the_memory_outlives_its_maker_and_goes_with_a_killed_last_holder(tb, channel, memories):
    ours, theirs = channel

    def hold():
        file, *extent = receive(theirs)
        with file:
            storage = import_(tb, file, *extent)
        theirs.recv(1)
        theirs.send(contents(tb, storage))
        signal.pause()

    with child(hold):
        storage = allocate(tb, 4)
        fill(tb, storage, b"kept")
        file, *extent = export(tb, storage)
        with file:
            memories.watch(file)
            send(ours, file, *extent)
        tb.release_all()
        ours.send(b"?")
        assert ours.recv(4) == b"kept"
        assert memories.live(timeout=0) == 1
    assert memories.live(timeout=10) == 0
