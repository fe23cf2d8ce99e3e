"""Shared storages and child processes, for the tests of both."""

import contextlib
import ctypes
import multiprocessing
import os
from ctypes import c_int32, c_size_t

from library import constant

KEEP_DESCRIPTOR = constant("SHARED_KEEP_DESCRIPTOR")
SHARED = constant("MEMORY_SHARED")


def allocate(tb, size, alignment=0, flags=0):
    return tb.make(tb.AllocateStorage, size, alignment, 0, SHARED | flags)


def export(tb, storage):
    """The descriptor as a file object, which closes it, then the offset and the size."""
    descriptor, offset, size = c_int32(), c_size_t(), c_size_t()
    tb.ExportSharedStorage(storage, descriptor, offset, size)
    return open(descriptor.value, "rb", buffering=0), offset.value, size.value


def import_(tb, file, offset, size, flags=0):
    return tb.make(tb.ImportSharedStorage, file.fileno(), offset, size, flags)


def contents(tb, storage):
    return ctypes.string_at(tb.StorageData(storage), tb.StorageSize(storage))


def fill(tb, storage, data):
    ctypes.memmove(tb.StorageMutableData(storage), data, len(data))


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


def memfd_mappings():
    with open("/proc/self/maps") as maps:
        return maps.read().count("/memfd:")


@contextlib.contextmanager
def child(function, *arguments):
    """A forked process that runs the function, and is killed if it outlives the block."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def run_in_child(function):
    """For what changes a process's limits, or would kill it if the library were wrong."""
    with child(function) as process:
        process.join(60)
        assert process.exitcode == 0
