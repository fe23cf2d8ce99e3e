"""Saving and opening files that other users and processes use too. The kernel judges who may."""

import ctypes
import fcntl
import os
import resource
import signal
import struct
import traceback
from pathlib import Path

import numpy as np
import pytest
from files import assert_holds, fails, open_file, reference_load, reference_save, save
from library import FAILED_PRECONDITION, RESOURCE_EXHAUSTED, c_array

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
needs_root = pytest.mark.skipif(
    os.geteuid() != 0, reason="NOT TESTED: only root can be other users"
)

ARRAYS = {"arr_0": np.arange(1000)}
PATH = Path("a.npy")
TEAM, FIRST, SECOND, STRANGER, NOBODY = 5000, 4001, 4002, 4003, 65534
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND, MS_PRIVATE_BELOW = 0x1000, 0x44000
CONTAINER_MAP = f"0 {FIRST} 1\n1 100000 65536\n"
CONTAINERS_NOBODY = 100000 + NOBODY - 1
USER_OBJ, GROUP_OBJ, GROUP, MASK, OTHER = 1, 4, 8, 16, 32


@pytest.fixture(autouse=True)
def in_open_folder(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    monkeypatch.chdir(tmp_path)


def succeeds_in_a_child(*steps):
    if (child := os.fork()) == 0:
        try:
            for step in steps:
                step()
            os._exit(0)
        except BaseException:
            traceback.print_exc()
            os._exit(1)
    return os.waitpid(child, 0)[1] == 0


def become(user, *groups):
    return lambda: (os.setgroups(groups), os.setgid(user), os.setuid(user))


def owner_group_and_mode():
    status = PATH.stat()
    return status.st_uid, status.st_gid, status.st_mode & 0o7777


@needs_root
def test_a_team_keeps_its_access_when_a_member_saves(tb):
    entries = [
        (USER_OBJ, 7, -1),
        (GROUP_OBJ, 7, -1),
        (GROUP, 7, TEAM),
        (MASK, 7, -1),
        (OTHER, 0, -1),
    ]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries)
    os.setxattr(".", "system.posix_acl_default", access_list)
    for member in FIRST, SECOND, FIRST, SECOND:
        assert succeeds_in_a_child(become(member, TEAM), lambda: save(tb, PATH, ARRAYS))
    assert succeeds_in_a_child(become(FIRST, TEAM), PATH.read_bytes)
    # The file's group is now the saver's own, which had no rights.
    assert not succeeds_in_a_child(become(STRANGER, SECOND), PATH.read_bytes)


@needs_root
@pytest.mark.parametrize(("groups", "kept"), [([TEAM], (TEAM, 0o664)), ([], (FIRST, 0o644))])
def test_a_group_that_cannot_be_kept_passes_no_rights_on(tb, groups, kept):
    save(tb, PATH, ARRAYS).chmod(0o664)
    os.chown(PATH, FIRST, TEAM)
    assert succeeds_in_a_child(become(FIRST, *groups), lambda: save(tb, PATH, ARRAYS))
    assert owner_group_and_mode() == (FIRST, *kept)


@needs_root
def test_the_mode_is_kept_by_a_container_that_may_only_give_files_away(tb):
    def keep_chown_and_dac_override():
        header, sets = struct.pack("Ii", 0x20080522, 0), struct.pack("6I", 3, 3, 0, 0, 0, 0)
        assert ctypes.CDLL(None).capset(header, sets) == 0

    save(tb, PATH, ARRAYS).chmod(0o644)
    os.chown(PATH, FIRST, TEAM)
    assert succeeds_in_a_child(keep_chown_and_dac_override, lambda: save(tb, PATH, ARRAYS))
    assert owner_group_and_mode() == (FIRST, TEAM, 0o644)


def enter_rootless_container():
    news, tell = os.pipe()
    if (mapper := os.fork()) == 0:
        try:
            os.read(news, 1)
            for name in "uid_map", "gid_map":
                Path(f"/proc/{os.getppid()}/{name}").write_text(CONTAINER_MAP)
            os._exit(0)
        except OSError:
            os._exit(1)
    try:
        become(FIRST, TEAM)()
        assert ctypes.CDLL(None).unshare(CLONE_NEWUSER) == 0
    finally:
        os.write(tell, b"x")
    assert os.waitpid(mapper, 0)[1] == 0


@needs_root
@pytest.mark.skipif(
    "4294967295" not in Path("/proc/self/uid_map").read_text(),
    reason="NOT TESTED: this user namespace lacks some users",
)
def test_nobodys_file_stays_nobodys(tb):
    os.chown(save(tb, PATH, ARRAYS), NOBODY, NOBODY)
    save(tb, PATH, ARRAYS)
    assert owner_group_and_mode()[:2] == (NOBODY, NOBODY)


@needs_root
@pytest.mark.parametrize(
    ("saver", "old", "new"),
    [
        (0, (SECOND, TEAM), (FIRST, FIRST, 0o600)),
        (NOBODY, (CONTAINERS_NOBODY,) * 2, (CONTAINERS_NOBODY, CONTAINERS_NOBODY, 0o660)),
    ],
)
def test_a_rootless_container_gives_its_nobody_only_what_is_nobodys(tb, saver, old, new):
    if not succeeds_in_a_child(enter_rootless_container):
        pytest.skip("NOT TESTED: this system allows no such user namespace")
    save(tb, PATH, ARRAYS).chmod(0o660)
    os.chown(PATH, *old)
    assert succeeds_in_a_child(
        enter_rootless_container,
        lambda: (os.setgid(saver), os.setuid(saver)),
        lambda: save(tb, PATH, ARRAYS),
    )
    assert owner_group_and_mode() == new


def test_a_writer_leaves_the_callers_lock_alone(tb):
    def lock():
        fcntl.lockf(os.open(PATH, os.O_RDWR), fcntl.LOCK_EX | fcntl.LOCK_NB)

    with save(tb, PATH, ARRAYS).open("r+b") as locked:
        fcntl.lockf(locked, fcntl.LOCK_EX)
        tb.make(tb.NewWriter, bytes(PATH), 0, 0)
        assert not succeeds_in_a_child(lock)
    assert succeeds_in_a_child(lock)


@pytest.mark.parametrize("job", ["open", "save"])
def test_a_file_servers_lease_is_no_error(tb, job):
    jobs = {
        "open": lambda: assert_holds(tb, open_file(tb, PATH), ARRAYS),
        "save": lambda: save(tb, PATH, ARRAYS),
    }

    def serve():
        held = os.open(PATH, os.O_RDWR)
        signal.signal(signal.SIGIO, lambda *_: fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_UNLCK))
        fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        assert succeeds_in_a_child(jobs[job])

    save(tb, PATH, ARRAYS)
    assert succeeds_in_a_child(serve)


def test_a_limit_on_file_size_is_an_error_and_not_a_signal(tb):
    def save_past_limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # as in C; Python ignores it
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        with fails(RESOURCE_EXHAUSTED, PATH, "RLIMIT_FSIZE"):
            save(tb, PATH, ARRAYS)

    assert succeeds_in_a_child(save_past_limit)


def test_a_blob_in_hugging_faces_cache_stays_as_it_is(tb):
    Path("blobs").mkdir()
    blob = reference_save(PATH, ARRAYS).rename("blobs/hash")
    links = [Path(f"snapshots/{revision}/unet/a.npy") for revision in ("old", "new")]
    for link in links:
        link.parent.mkdir(parents=True)
        link.symlink_to("../../../blobs/hash")
    PATH.symlink_to(links[1])
    save(tb, PATH, {"arr_0": np.ones(1)})
    assert (PATH.is_symlink(), links[1].is_symlink()) == (True, False)
    assert np.load(links[1]).tolist() == [1]
    assert np.load(blob).tolist() == np.load(links[0]).tolist() == list(range(1000))


def test_a_file_that_is_a_mount_point_is_refused_before_any_work(tb):
    def mount_over():
        libc = ctypes.CDLL(None)
        assert libc.unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0
        assert libc.mount(None, b"/", None, ctypes.c_ulong(MS_PRIVATE_BELOW), None) == 0
        assert libc.mount(b"b.npy", bytes(PATH), None, ctypes.c_ulong(MS_BIND), None) == 0

    def start():
        with fails(FAILED_PRECONDITION, PATH, "mount point", "mount its folder"):
            tb.make(tb.NewWriter, bytes(PATH), 0, 0)

    PATH.touch()
    reference_save(Path("b.npy"), ARRAYS)
    if not succeeds_in_a_child(mount_over):
        pytest.skip("NOT TESTED: this system allows no mount namespace")
    assert succeeds_in_a_child(mount_over, start)


def test_a_forked_child_cannot_use_its_parents_writer(tb):
    writer = tb.make(tb.NewWriter, bytes(PATH), 0, 0)
    tb.WriterDeclareTensor(writer, b"arr_0", tb.type_id("int64"), c_array([1000]), 1)

    def write():
        with fails(FAILED_PRECONDITION, "forked"):
            tb.WriterWriteTensor(writer, b"arr_0", tb.wrap(np.zeros(1000, "int64")), 0)
        with fails(FAILED_PRECONDITION, "forked"):
            tb.WriterCommit(writer, None)
        tb.Release(writer)

    assert succeeds_in_a_child(write)
    tb.WriterWriteTensor(writer, b"arr_0", tb.wrap(ARRAYS["arr_0"]), 0)
    tb.WriterCommit(writer, None)
    assert reference_load(PATH)["arr_0"].tolist() == list(range(1000))
