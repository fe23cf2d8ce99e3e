"""A save never loses the file that it replaces."""

import os
import resource
import signal
import stat
import time
from ctypes import c_uint64

import numpy as np
import pytest
from files import (
    assert_holds,
    fails,
    open_file,
    reference_load,
    reference_save,
    save,
    start_save,
    tensors_of,
)
from library import INVALID_ARGUMENT, NOT_FOUND, RESOURCE_EXHAUSTED, c_array, constant

OLD = {"arr_0": np.array([4, 5, 6])}
NEW = {"arr_0": np.arange(300_000)}


@pytest.fixture(params=["safetensors", "npy", "npz"])
def old_file(request, tmp_path):
    return reference_save(tmp_path / f"file.{request.param}", OLD)


@pytest.fixture
def umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def assert_loads(path, arrays):
    np.testing.assert_equal(reference_load(path), arrays)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_saving_a_mapped_files_tensors_over_it(tb, old_file, umask):
    old_file.unlink()
    save(tb, old_file, OLD)
    for mode in 0o644, 0o660:
        assert mode_of(old_file) == 0o644
        old_file.chmod(mode)
        file = open_file(tb, old_file)
        tb.SaveFile(bytes(old_file), c_array(tensors_of(tb, file).values(), c_uint64), 1, 0)
        assert_holds(tb, file, OLD)
        assert_loads(old_file, OLD)
        assert mode_of(old_file) == mode
    save(tb, old_file, {"arr_0": np.array([1])})
    assert_holds(tb, file, OLD)
    assert os.listdir(old_file.parent) == [old_file.name]


def test_links_are_followed_and_kept(tb, tmp_path):
    (tmp_path / "blobs").mkdir()
    link, middle, target = tmp_path / "link.npy", tmp_path / "blobs/b", tmp_path / "blobs/c.npy"
    link.symlink_to(middle)
    middle.symlink_to("../blobs/c.npy")
    for arrays in OLD, NEW:  # The first makes the target.
        save(tb, link, arrays)
        assert link.is_symlink() and middle.is_symlink()
        assert_loads(target, arrays)


def test_a_relative_path_is_fixed_when_the_writer_starts(tb, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    name = "n" * 251 + ".npy"
    writer = start_save(tb, name, OLD)
    monkeypatch.chdir("elsewhere")
    tb.WriterCommit(writer, None)
    assert_loads(tmp_path / name, OLD)


def test_only_a_regular_file_is_replaced(tb, tmp_path):
    (tmp_path / "folder.npy").mkdir()
    os.mkfifo(tmp_path / "pipe.npy")
    (tmp_path / "loop.npy").symlink_to("loop.npy")
    for name, code, cause in [
        ("folder.npy", INVALID_ARGUMENT, "not a regular file"),
        ("pipe.npy", INVALID_ARGUMENT, "not a regular file"),
        ("loop.npy", INVALID_ARGUMENT, "symbolic links"),
        ("missing/a.npy", NOT_FOUND, "folder"),
    ]:
        with fails(code, tmp_path / name, cause):
            save(tb, tmp_path / name, OLD)
    assert len(os.listdir(tmp_path)) == 3


def test_errors_name_what_is_at_fault(tb, tmp_path):
    (tmp_path / "link.npy").symlink_to("missing/a.npy")
    with fails(NOT_FOUND, "folder", "missing/a.npy"):
        save(tb, tmp_path / "link.npy", OLD)
    unnamed = c_array([tb.wrap(OLD["arr_0"])] * 2, c_uint64)
    with fails(constant("CODE_ALREADY_EXISTS"), "another unnamed tensor"):
        tb.SaveFile(bytes(tmp_path / "a.safetensors"), unnamed, 2, 0)


def test_a_link_to_an_open_file_with_no_name_is_refused(tb, tmp_path):
    with (tmp_path / "deleted").open("wb") as stream:
        (tmp_path / "deleted").unlink()
        path = f"/proc/self/fd/{stream.fileno()}"
        with fails(INVALID_ARGUMENT, path, "no name"):
            save(tb, path, OLD, format=constant("FORMAT_NPY"))
    assert os.listdir(tmp_path) == []


def test_nothing_changes_without_a_commit(tb, old_file):
    start_save(tb, old_file, NEW)
    assert_loads(old_file, OLD)
    tb.release_all()
    assert_loads(old_file, OLD)
    assert os.listdir(old_file.parent) == [old_file.name]


def test_a_disk_that_fills_at_any_point(tb, old_file):
    size = save(tb, old_file, NEW).stat().st_size
    save(tb, old_file, OLD)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    for room in [0, 7, 40, 130, *range(1000, size, size // 9), size - 60, size - 1]:
        with fails(RESOURCE_EXHAUSTED, old_file, "too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
            try:
                save(tb, old_file, NEW)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, before)
        assert_loads(old_file, OLD)
        assert os.listdir(old_file.parent) == [old_file.name]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_point(tb, rng, old_file):
    versions = [save(tb, old_file, arrays).read_bytes() for arrays in (NEW, OLD)]
    for delay in rng.uniform(0, 0.04, 40):
        child = os.fork()
        if child == 0:
            try:
                while True:
                    save(tb, old_file, NEW)
                    save(tb, old_file, OLD)
            finally:
                os._exit(1)
        time.sleep(delay)
        os.kill(child, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        # A kill between naming the new file and renaming it leaves it beside the old, but whole.
        assert old_file.exists()
        assert all(path.read_bytes() in versions for path in old_file.parent.iterdir())
