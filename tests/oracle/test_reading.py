"""npy and npz are read, as np.load reads them. What is mapped survives a stray write."""

import ctypes
import os
import zipfile

import numpy as np
import pytest
from files import (
    assert_holds,
    convert,
    fails,
    find,
    names_of,
    npy_with_header,
    open_file,
    reference_load,
    reference_save,
    write_zip,
)
from library import (
    DATA_LOSS,
    OPEN_COPY_ON_WRITE,
    OPEN_IN_MEMORY,
    OPEN_NO_COPY,
    OPEN_VERIFY,
    RESOURCE_EXHAUSTED,
    c_type,
    sized,
)
from processes import open_descriptors, run_in_child
from reference import assert_same_bits

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
each_size = pytest.mark.parametrize("count", [10, 100_000, 1_200_000])
each_suffix = pytest.mark.parametrize("suffix", ["npy", "npz", "zip"])


@each_size
@each_suffix
def test_a_file_may_be_overwritten_with_its_own_array(tb, tmp_path, suffix, count):
    path = reference_save(tmp_path / f"a.{suffix}", {"arr_0": np.arange(count) % 7})

    def overwrite():
        array = tb.array(find(tb, open_file(tb, path), "arr_0"))
        with path.open("wb") as stream:
            np.save(stream, array)

    run_in_child(overwrite)
    assert_same_bits(np.load(path), np.arange(count) % 7)


@each_suffix
@pytest.mark.parametrize("count", [1, 100_000])
def test_a_change_between_opening_and_reading_is_an_error(tb, rng, tmp_path, suffix, count):
    path = reference_save(tmp_path / f"a.{suffix}", {"arr_0": rng.random(100_000)})
    file = open_file(tb, path)
    reference_save(path, {"arr_0": rng.random(count)})
    with fails(DATA_LOSS, path, "changed after it was opened"):
        find(tb, file, "arr_0")


def test_so_is_a_change_during_a_conversion(tb, tmp_path):
    path = reference_save(tmp_path / "a.npy", {"arr_0": np.ones(1_200_000)})

    def touch(done, _):
        if done:
            os.utime(path, (0, 0))
        return 0

    with fails(DATA_LOSS, path, "changed after it was opened"):
        convert(tb, path, tmp_path / "b.npy", progress=touch)


@each_suffix
def test_a_file_that_is_replaced_or_removed_keeps_its_values(tb, rng, tmp_path, suffix):
    arrays = {"arr_0": rng.random(200_000)}
    path = reference_save(tmp_path / f"a.{suffix}", arrays)
    descriptors = open_descriptors()
    file = open_file(tb, path)
    assert open_descriptors() == descriptors
    reference_save(tmp_path / f"b.{suffix}", {"arr_0": rng.random(200_000)}).rename(path)
    assert_holds(tb, file, arrays)
    path.unlink()
    assert_holds(tb, file, arrays)


def test_an_npz_may_be_appended_to_while_it_is_open(tb, rng, tmp_path):
    arrays = {"a": rng.random(100_000)}
    file = open_file(tb, path := reference_save(tmp_path / "a.npz", arrays))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "more")
    assert_holds(tb, file, arrays)


@pytest.mark.parametrize("count", [0, 100_000])
def test_a_file_that_is_moved_and_then_overwritten_is_an_error(tb, tmp_path, count):
    path = reference_save(tmp_path / "a.npy", {"arr_0": np.ones(100_000)})

    def read():
        file = open_file(tb, path)
        np.save(path.rename(tmp_path / "b.npy"), np.arange(count))
        with fails(DATA_LOSS, "changed after it was opened"):
            find(tb, file, "arr_0")

    run_in_child(read)


@each_size
def test_a_flipped_byte_is_found_unless_mapping_was_asked_for(tb, tmp_path, count):
    path = reference_save(tmp_path / "a.npz", {"bad": np.full(count, 77), "good": np.ones(2)})
    path.write_bytes(path.read_bytes().replace(b"M\0\0\0", b"N\0\0\0", 1))
    with pytest.raises(zipfile.BadZipFile, match="CRC"):
        reference_load(path)
    for flags in 0, OPEN_IN_MEMORY, OPEN_NO_COPY | OPEN_VERIFY, OPEN_COPY_ON_WRITE | OPEN_VERIFY:
        file = open_file(tb, path, flags)
        assert tb.array(find(tb, file, "good")).tolist() == [1, 1]
        with fails(DATA_LOSS, '"bad"', "checksum"):
            find(tb, file, "bad")
    assert tb.array(find(tb, open_file(tb, path, OPEN_NO_COPY), "bad"))[0] == 78
    for flags in 0, OPEN_NO_COPY, OPEN_COPY_ON_WRITE:
        with fails(DATA_LOSS, '"bad"', "checksum"):
            convert(tb, open_file(tb, path, flags), tmp_path / "b.npz")


@pytest.mark.parametrize("suffix", ["npy", "npz"])
def test_listing_and_converting_hold_no_large_array(load_library, tmp_path, suffix):
    tb, array = load_library(""), np.arange(4_000_000)
    file = open_file(tb, reference_save(tmp_path / f"a.{suffix}", {"arr_0": array}))
    assert names_of(tb, file) == ["arr_0"]
    convert(tb, file, tmp_path / "b.npz")
    tb.GetMemoryStats(stats := sized(c_type("TB_MemoryStats")))
    tb.release_all()
    assert stats.peak_allocated_bytes < array.nbytes / 10
    assert_same_bits(reference_load(tmp_path / "b.npz")["arr_0"], array)


@pytest.mark.parametrize("suffix", ["safetensors", "gguf", "npy", "npz"])
def test_a_write_to_a_read_only_mapping_stays_in_the_process(tb, tmp_path, suffix):
    arrays = {"arr_0": np.ones(5000, "float32")}
    path = reference_save(tmp_path / f"a.{suffix}", arrays)
    before = path.read_bytes()

    def write():
        ctypes.memset(tb.TensorData(find(tb, open_file(tb, path, OPEN_NO_COPY), "arr_0")), 0, 20000)
        assert_holds(tb, open_file(tb, path), arrays)

    run_in_child(write)
    assert path.read_bytes() == before


def test_a_file_larger_than_memory_opens(tb, tmp_path):
    size = 4 * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    header = f'{{"w":{{"dtype":"U8","shape":[{size}],"data_offsets":[0,{size}]}}}}'.encode()
    path = tmp_path / "huge.safetensors"
    path.write_bytes(len(header).to_bytes(8, "little") + header)
    os.truncate(path, 8 + len(header) + size)
    assert tb.array(find(tb, open_file(tb, path), "w"))[-1] == 0
    path.unlink()


def test_the_limit_on_inflating_counts_the_offsets_of_strings(tb, tmp_path):
    path = reference_save(tmp_path / "a.zip", {"s": np.full(1 << 20, b"x", "S1")})
    with fails(RESOURCE_EXHAUSTED, "max_inflated_bytes"):
        find(tb, open_file(tb, path, max_inflated_bytes=9 << 20), "s")
    assert tb.shape(find(tb, open_file(tb, path, max_inflated_bytes=11 << 20), "s")) == (1 << 20,)


def test_the_limit_on_headers_counts_the_whole_archive(tb, tmp_path):
    header = "{'descr': '|u1', 'fortran_order': False, 'shape': ()}".ljust(60_000)
    members = {f"{i}.npy": npy_with_header(header, b"x") for i in range(20)}
    path = write_zip(tmp_path / "a.npz", members, zipfile.ZIP_DEFLATED)
    with fails(RESOURCE_EXHAUSTED, "all the headers", "max_header_bytes"):
        open_file(tb, path, max_header_bytes=1_000_000)
    assert len(names_of(tb, open_file(tb, path, max_header_bytes=1_300_000))) == 20
