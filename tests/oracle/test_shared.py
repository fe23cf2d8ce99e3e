"""Shared memory against what the kernel says of it."""

import ctypes
import errno
import fcntl
import mmap
import os
import resource
import signal
import socket
import tempfile
from pathlib import Path

import numpy as np
import pytest
from files import fails
from library import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    MAPPED,
    OUT_OF_RANGE,
    READ_ONLY,
    RESOURCE_EXHAUSTED,
    StorageInfo,
    c_type,
    constant,
    sized,
)
from processes import (
    KEEP_DESCRIPTOR,
    SHARED,
    allocate,
    contents,
    export,
    fill,
    import_,
    memfd_mappings,
    open_descriptors,
    run_in_child,
)

PAGE = mmap.PAGESIZE
F_SEAL_FUTURE_WRITE = 0x10


@pytest.fixture(autouse=True)
def nothing_leaks(tb):
    before = open_descriptors(), memfd_mappings()
    yield
    tb.release_all()
    assert (open_descriptors(), memfd_mappings()) == before


def memfd(data, seals=fcntl.F_SEAL_SHRINK, flags=0):
    descriptor = os.memfd_create("test", os.MFD_ALLOW_SEALING | flags)
    if data:
        os.write(descriptor, data)
    fcntl.fcntl(descriptor, fcntl.F_ADD_SEALS, seals)
    return open(descriptor, "rb", buffering=0)


def reopened(file, flags):
    with file:
        return open(os.open(f"/proc/self/fd/{file.fileno()}", flags), "rb", buffering=0)


def info(tb, storage):
    facts = sized(StorageInfo)
    tb.GetStorageInfo(storage, facts)
    return facts


def byte_counts(tb):
    stats = sized(c_type("TB_MemoryStats"))
    tb.GetMemoryStats(stats)
    return stats.allocated_bytes, stats.mapped_bytes


@pytest.mark.parametrize("size", [0, 1, PAGE, PAGE + 1, (33 << 20) + 5])
def test_new_memory_is_zeroed_and_all_claimed(tb, size):
    storage = allocate(tb, size)
    file, *extent = export(tb, storage)
    with file:
        status = os.fstat(file.fileno())
        assert not os.get_inheritable(file.fileno())
        imported = import_(tb, file, *extent)
    assert extent == [0, size]
    assert (status.st_size, status.st_nlink) == (size, 0)
    assert status.st_blocks * 512 >= size
    assert tb.StorageData(storage) and tb.StorageData(imported)
    assert contents(tb, storage) == contents(tb, imported) == bytes(size)


@pytest.mark.parametrize("size", [0, 100])
@pytest.mark.parametrize("alignment", [64, PAGE, 2 * PAGE, 1 << 21, 1 << 30])
def test_alignment(tb, size, alignment):
    storage = allocate(tb, size, alignment)
    assert tb.StorageData(storage) % alignment == 0
    fill(tb, storage, b"x" * size)
    with export(tb, storage)[0] as file:
        assert file.read() == b"x" * size


def test_descriptions_and_accounts(tb):
    storage = allocate(tb, 1000)
    with export(tb, storage)[0] as file:
        imported = import_(tb, file, 10, 300)
    ours, theirs = info(tb, storage), info(tb, imported)
    assert (ours.allocator_name, ours.allocation_type) == (
        b"shared",
        constant("ALLOCATION_DYNAMIC"),
    )
    assert (theirs.allocator_name, theirs.allocation_type, theirs.owns_memory) == (None, MAPPED, 0)
    assert byte_counts(tb) == (1000, 300)
    tb.release_all()
    assert byte_counts(tb) == (0, 0)


@pytest.mark.parametrize("offset", [0, 3, PAGE - 1, PAGE, 2 * PAGE + 7])
def test_a_slice_of_an_import_of_a_slice_is_the_same_memory(tb, rng, offset):
    root, data = allocate(tb, 4 * PAGE), rng.bytes(4 * PAGE)
    storage = root
    for start, size in (offset, PAGE + 100), (9, 50):
        file, *extent = export(tb, tb.make(tb.SliceStorage, storage, start, size))
        with file:
            storage = import_(tb, file, *extent, KEEP_DESCRIPTOR)
    assert extent == [offset + 9, 50]
    fill(tb, root, data)
    assert contents(tb, storage) == data[offset + 9 : offset + 59]
    fill(tb, storage, bytes(50))
    assert contents(tb, root) == data[: offset + 9] + bytes(50) + data[offset + 59 :]


def test_a_constant_clone_is_filled_and_shared(tb, rng):
    values = rng.random((5, 7))
    clone = tb.make(tb.CloneTensor, tb.wrap(values.T), 0, SHARED | READ_ONLY)
    with export(tb, tb.make(tb.TensorStorage, clone))[0] as file:
        assert fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
        assert file.read() == values.T.tobytes()


def test_only_memory_with_a_descriptor_is_exported(tb):
    with memfd(b"data") as file:
        imported = import_(tb, file, 0, 4)
    for storage, remedy in [
        (tb.make(tb.AllocateStorage, 4, 0, 0, 0), "TB_MEMORY_SHARED"),
        (imported, "TB_SHARED_KEEP_DESCRIPTOR"),
    ]:
        descriptor = ctypes.c_int32(7)
        with fails(FAILED_PRECONDITION, remedy):
            tb.ExportSharedStorage(storage, descriptor, ctypes.c_size_t(), ctypes.c_size_t())
        assert descriptor.value == -1


def test_shared_memory_comes_from_no_allocator(tb):
    spec = sized(c_type("TB_AllocatorSpec"), b"unused")
    spec.allocate = type(spec.allocate)(lambda *_: RESOURCE_EXHAUSTED)
    with fails(INVALID_ARGUMENT, "TB_MEMORY_SHARED"):
        tb.make(tb.AllocateStorage, 4, 0, tb.make(tb.NewAllocator, spec, 0), SHARED)


@pytest.mark.parametrize(
    "change",
    [
        lambda file: os.ftruncate(file.fileno(), 0),
        lambda file: os.ftruncate(file.fileno(), 2 * PAGE - 1),
        lambda file: os.ftruncate(file.fileno(), 2 * PAGE + 1),
        lambda file: os.open(f"/proc/self/fd/{file.fileno()}", os.O_RDWR | os.O_TRUNC),
        lambda file: fcntl.fcntl(file, fcntl.F_ADD_SEALS, F_SEAL_FUTURE_WRITE),
    ],
    ids=["empty", "shrink", "grow", "reopen", "seal"],
)
def test_a_peer_cannot_resize_or_seal(tb, rng, change):
    storage, data = allocate(tb, 2 * PAGE), rng.bytes(2 * PAGE)
    fill(tb, storage, data)
    with export(tb, storage)[0] as file, pytest.raises(PermissionError):
        change(file)
    assert contents(tb, storage) == data


def read_only_handle(tb):
    return tb.make(tb.RetainReadOnly, allocate(tb, PAGE))


def read_only_allocation(tb):
    return allocate(tb, PAGE, flags=READ_ONLY)


def read_only_import(tb):
    with export(tb, allocate(tb, PAGE))[0] as file:
        return import_(tb, file, 0, PAGE, READ_ONLY | KEEP_DESCRIPTOR)


@pytest.mark.parametrize("make", [read_only_handle, read_only_allocation, read_only_import])
def test_a_read_only_export_cannot_be_written(tb, make):
    storage = make(tb)
    with export(tb, storage)[0] as file:
        with pytest.raises(PermissionError):
            mmap.mmap(file.fileno(), PAGE, mmap.MAP_SHARED, mmap.PROT_WRITE)
        with pytest.raises(OSError, match=os.strerror(errno.EBADF)):
            os.write(file.fileno(), b"x")
        assert os.fstat(file.fileno()).st_mode & 0o222 == 0
        assert not os.get_inheritable(file.fileno())
        imported = import_(tb, file, 0, PAGE)
    assert tb.StorageMutableData(imported) is None
    # As a runtime would that ignores the flag.
    ctypes.memset(tb.StorageData(imported), 1, PAGE)
    assert contents(tb, storage) == bytes(PAGE)


def test_a_read_only_import_sees_later_writes(tb):
    storage = allocate(tb, 3)
    with export(tb, tb.make(tb.RetainReadOnly, storage))[0] as file:
        imported = import_(tb, file, 0, 3)
    assert contents(tb, imported) == bytes(3)
    fill(tb, storage, b"new")
    assert contents(tb, imported) == b"new"


@pytest.mark.parametrize("seal", [0, fcntl.F_SEAL_WRITE, F_SEAL_FUTURE_WRITE])
def test_another_program_s_memfd(tb, seal):
    with memfd(b"some data", fcntl.F_SEAL_SHRINK | seal) as file:
        storage = import_(tb, file, 5, 4)
    assert contents(tb, storage) == b"data"
    assert (tb.StorageMutableData(storage) is None) == (seal != 0)


def pipe():
    reader, writer = os.pipe()
    os.close(writer)
    return open(reader, "rb")


WRONG_KINDS = {
    "pipe": (pipe, "not a memfd"),
    "socket": (lambda: socket.socket(socket.AF_UNIX), "not a memfd"),
    "device": (lambda: Path("/dev/zero").open("rb"), "not a memfd"),  # noqa: SIM115
    "file": (tempfile.TemporaryFile, "is not "),
    "tmpfs file": (lambda: tempfile.TemporaryFile(dir="/dev/shm"), "not sealed"),  # noqa: SIM115
    "unsealed": (lambda: memfd(b"data", 0), "not sealed"),
    "other seals": (lambda: memfd(b"data", fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL), "not sealed"),
    "huge pages": (lambda: memfd(b"", flags=os.MFD_HUGETLB), "huge pages"),
    "write-only": (lambda: reopened(memfd(b"data"), os.O_WRONLY), "not open for reading"),
    "path only": (lambda: reopened(memfd(b"data"), os.O_PATH), "not a memfd"),
}


@pytest.mark.parametrize("kind", WRONG_KINDS)
@pytest.mark.parametrize("flags", [0, KEEP_DESCRIPTOR])
def test_a_descriptor_of_the_wrong_kind(tb, kind, flags):
    make, reason = WRONG_KINDS[kind]
    with make() as file:
        for size in 0, 4:
            with fails(FAILED_PRECONDITION, f"descriptor {file.fileno()} ", reason):
                import_(tb, file, 0, size, flags)


def test_a_number_that_is_no_descriptor(tb):
    with memfd(b"data") as file:
        closed = file.fileno()
    for number in closed, -1, -100, 2**31 - 1:
        with fails(INVALID_ARGUMENT, f"descriptor {number} is not open"):
            tb.make(tb.ImportSharedStorage, number, 0, 4, KEEP_DESCRIPTOR)


@pytest.mark.parametrize(
    ("offset", "size"), [(0, 5), (1, 4), (5, 0), (0, PAGE), (2**64 - 1, 2), (2, 2**64 - 1)]
)
def test_a_range_that_leaves_the_memory(tb, offset, size):
    with memfd(b"data") as file:
        with fails(OUT_OF_RANGE, "leave the 4 bytes"):
            import_(tb, file, offset, size, KEEP_DESCRIPTOR)
        assert contents(tb, import_(tb, file, 4, 0)) == b""


def test_a_sparse_memfd_larger_than_the_address_space(tb):
    with memfd(b"") as file:
        os.ftruncate(file.fileno(), 2**63 - 1)
        with fails(RESOURCE_EXHAUSTED):
            import_(tb, file, 0, 2**63 - 1, KEEP_DESCRIPTOR)


def test_ten_thousand_imports_with_64_descriptors(tb):
    def hold():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        held = []
        for number in range(10_000):
            storage = ctypes.c_uint64()
            tb.AllocateStorage(8, 0, 0, SHARED, storage)
            fill(tb, storage, np.int64(number).tobytes())
            with export(tb, storage)[0] as file:
                held.append(import_(tb, file, 0, 8))
            tb.Release(storage)
        assert b"".join(contents(tb, storage) for storage in held) == np.arange(10_000).tobytes()

    run_in_child(hold)


def test_running_out_of_descriptors(tb):
    def exhaust():
        storage = allocate(tb, 8)
        constant_storage = tb.make(tb.RetainReadOnly, storage)
        file, *_ = export(tb, storage)
        mappings, limits = memfd_mappings(), resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (1, limits[1]))
        for call in (
            lambda: allocate(tb, 8),
            lambda: export(tb, storage),
            lambda: export(tb, constant_storage),
            lambda: import_(tb, file, 0, 8, KEEP_DESCRIPTOR),
        ):
            with fails(RESOURCE_EXHAUSTED):
                call()
        import_(tb, file, 0, 8)
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        assert memfd_mappings() == mappings + 1

    run_in_child(exhaust)


def test_more_than_the_machine_has_is_refused_before_any_is_taken(tb):
    def ask():
        Path("/proc/self/oom_score_adj").write_text("1000")
        # Claiming the pages would take far longer, so a wrong library is stopped early.
        resource.setrlimit(resource.RLIMIT_CPU, (1, 1))
        for size in os.sysconf("SC_PHYS_PAGES") * PAGE, 1 << 50, (1 << 62) - 1, (1 << 64) - 1:
            with fails(RESOURCE_EXHAUSTED, f"cannot allocate {size} bytes"):
                allocate(tb, size)

    run_in_child(ask)


def test_a_limit_on_file_size_is_an_error_and_no_signal(tb):
    def ask():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        allocate(tb, 1 << 20)
        with fails(RESOURCE_EXHAUSTED, "RLIMIT_FSIZE"):
            allocate(tb, (1 << 20) + 1)

    run_in_child(ask)


def test_a_limit_on_address_space(tb):
    def ask():
        used = int(Path("/proc/self/statm").read_text().split()[0]) * PAGE
        resource.setrlimit(resource.RLIMIT_AS, (used + (8 << 20), used + (8 << 20)))
        before = open_descriptors()
        for size, alignment in (16 << 20, 0), (1, 1 << 30):
            with fails(RESOURCE_EXHAUSTED):
                allocate(tb, size, alignment)
        assert open_descriptors() == before

    run_in_child(ask)


def test_allocation_under_a_fast_timer(tb):
    def ask():
        signal.signal(signal.SIGALRM, lambda *_: None)
        signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
        with export(tb, allocate(tb, 40 << 20))[0] as file:
            signal.setitimer(signal.ITIMER_REAL, 0)
            assert os.fstat(file.fileno()).st_blocks * 512 >= 40 << 20

    run_in_child(ask)


def test_a_copy_between_two_imports_of_the_same_memory(tb):
    storage, values = allocate(tb, 80_000), np.arange(10_000)
    fill(tb, storage, values.tobytes())
    with export(tb, storage)[0] as file:
        later = tb.tensor("int64", [9_999], import_(tb, file, 8, 80_000 - 8))
        earlier = tb.tensor("int64", [9_999], import_(tb, file, 0, 80_000 - 8))
    for to, from_ in (later, earlier), (earlier, later):
        tb.CopyTensor(to, from_, 0)
    values[1:] = values[:-1]
    values[:-1] = values[1:]
    assert contents(tb, storage) == values.tobytes()
