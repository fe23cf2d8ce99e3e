"""Conformance: for every delegate, each use costs exactly the transfers that it needs."""

import ctypes
from ctypes import c_int32, c_uint64, c_void_p

import numpy as np
import pytest
from devices import (
    NEW_BUFFER,
    OVERWRITE,
    PATIENCE_NS,
    READ,
    WRITE,
    PythonDevice,
)
from files import fails
from library import (
    FAILED_PRECONDITION,
    READ_ONLY,
    RESOURCE_EXHAUSTED,
    address,
    c_array,
    c_type,
    constant,
    sized,
)
from numpy.testing import assert_array_equal
from processes import SHARED, export
from tensors import VALUES, fresh, on_device, on_host, read, row, write


def allocated_bytes(tb):
    stats = sized(c_type("TB_MemoryStats"))
    tb.GetMemoryStats(stats)
    return stats.allocated_bytes


def test_a_kernel_changes_a_tensor(tb, device):
    tensor = on_host(tb, device)
    storage, data = tb.make(tb.TensorStorage, tensor), tb.TensorData(tensor)
    version = tb.TensorVersion(tensor)
    assert (tb.TensorIsStale(tensor), device.take_steps()) == (0, [])

    device.add(tensor, 100)
    assert tb.TensorIsStale(tensor) == 1
    assert tb.TensorData(tensor) is tb.TensorMutableData(tensor) is tb.spec(tensor).data is None
    assert tb.StorageData(storage) is tb.StorageMutableData(storage) is None
    assert tb.TensorVersion(tensor) > version
    assert device.take_steps() == ["upload"]

    version = tb.TensorVersion(tensor)
    assert_array_equal(read(tb, tensor), VALUES + 100)
    assert (tb.TensorIsStale(tensor), tb.TensorVersion(tensor)) == (0, version)
    assert tb.TensorData(tensor) == tb.StorageData(storage) == data
    assert device.take_steps() == ["download"]


def test_repeats_cost_nothing(tb, device):
    tensor = on_host(tb, device)
    for _ in range(3):
        device.add(tensor, 1)
    for _ in range(3):
        assert_array_equal(read(tb, tensor), VALUES + 3)
        assert_array_equal(device.values(tensor), VALUES + 3)
    device.add(tensor, 1)
    assert device.take_steps() == ["upload", "download"]


def test_a_kernel_that_only_reads_leaves_the_host_valid(tb, device):
    tensor = on_host(tb, device)
    assert_array_equal(device.values(tensor), VALUES)
    assert_array_equal(tb.array(tensor), VALUES)
    assert device.take_steps() == ["upload"]


def write_by_call(tb, tensor):
    write(tb, tensor, -VALUES)


def write_by_copy(tb, tensor):
    tb.CopyTensor(tensor, tb.wrap(-VALUES.astype(np.float64)), 0)


def write_by_transposed_copy(tb, tensor):
    tb.CopyTensor(tb.make(tb.Transpose, tensor, c_array([1, 0], c_int32), 2), tb.wrap(-VALUES.T), 0)


def write_by_pointer(tb, tensor):
    data = c_void_p()
    tb.TensorWaitForWriteReady(tensor, PATIENCE_NS, data)
    ctypes.memmove(data, (-VALUES).tobytes(), VALUES.nbytes)


def write_and_tell(tb, tensor):
    tb.array(tensor)[...] = -VALUES
    tb.TensorSetChanged(tensor, 1)


OVERWRITES = [write_by_call, write_by_copy, write_by_transposed_copy]


@pytest.mark.parametrize("change", [*OVERWRITES, write_by_pointer, write_and_tell])
def test_a_write_on_the_host_is_uploaded(tb, device, change):
    tensor = on_host(tb, device)
    device.values(tensor)
    change(tb, tensor)
    assert device.take_steps() == ["upload"]
    assert_array_equal(device.values(tensor), -VALUES)
    assert device.take_steps() == ["upload"]


@pytest.mark.parametrize("change", OVERWRITES)
def test_overwriting_all_on_the_host_needs_no_download(tb, device, change):
    tensor = on_device(tb, device)
    change(tb, tensor)
    assert_array_equal(tb.array(tensor), -VALUES)
    assert device.take_steps() == []


@pytest.mark.parametrize("part", ["row", "prefix", "broadcast"])
def test_overwriting_a_part_on_the_host_keeps_the_rest(tb, device, part):
    tensor, expected = on_device(tb, device), VALUES.copy()
    expected[0] = -1
    if part == "broadcast":  # as many elements as the root has, in a third of its bytes
        storage = tb.make(tb.TensorStorage, tensor)
        write(tb, tb.tensor(np.float32, (3, 4), storage, strides=[0, 1]), -np.ones_like(VALUES))
    else:
        write(tb, row(tb, tensor, 0) if part == "row" else tensor, expected[0])
    assert_array_equal(read(tb, tensor), expected)
    assert device.take_steps() == ["download"]


def test_a_copy_onto_itself_fetches_what_it_reads(tb, device):
    tensor = on_device(tb, device)
    tb.CopyTensor(tensor, tb.make(tb.Slice, tensor, 0, 2, 3, -1), 0)
    assert_array_equal(read(tb, tensor), VALUES[::-1])
    assert device.take_steps() == ["download"]


def test_a_refused_overwrite_loses_nothing(tb, device):
    tensor = on_device(tb, device)
    with fails(constant("CODE_INVALID_ARGUMENT")):
        tb.CopyTensor(tensor, tb.wrap(VALUES[:2].copy()), 0)
    assert (tb.TensorIsStale(tensor), device.take_steps()) == (1, [])
    assert_array_equal(read(tb, tensor), VALUES)


def test_overwriting_all_on_the_device_needs_no_upload(tb, device):
    tensor = on_host(tb, device)
    device.fill(tensor, 7)
    assert_array_equal(read(tb, tensor), np.full_like(VALUES, 7))
    assert device.take_steps() == ["download"]


def test_overwriting_a_part_on_the_device_keeps_the_rest(tb, device):
    tensor, expected = on_host(tb, device), VALUES.copy()
    expected[1] = 7
    device.fill(row(tb, tensor, 1), 7)
    assert_array_equal(read(tb, tensor), expected)
    assert device.take_steps() == ["upload", "download"]


@pytest.mark.parametrize("access", [READ, WRITE, OVERWRITE])
def test_a_fresh_buffer_needs_no_upload(tb, device, access):
    device.buffer(row(tb, fresh(tb, device), 1), access)
    assert device.take_steps() == []


def test_views_agree_whenever_they_were_made(tb, device):
    tensor, expected = tb.wrap(VALUES.copy()), VALUES.copy()
    before = row(tb, tensor, 0)
    tb.BindDelegate(tensor, device.delegate, NEW_BUFFER)
    device.add(row(tb, tensor, 2), 100)
    expected[2] += 100
    views = [
        (before, expected[0]),
        (tb.make(tb.Slice, tensor, 1, 3, 2, -2), expected[:, ::-2]),
        (tb.make(tb.RetainReadOnly, tensor), expected),
        (tb.make(tb.Retain, tensor), expected),
    ]
    assert [(tb.TensorIsStale(view), tb.spec(view).data) for view, _ in views] == [(1, None)] * 4
    assert tb.TensorData(before) is None
    read(tb, before)
    for view, values in views:
        assert_array_equal(tb.array(view), values)
    assert device.take_steps() == ["upload", "download"]


def test_the_offset_counts_from_the_root(tb, device):
    storage = tb.make(tb.SliceStorage, device.adopt(VALUES), 8, 40)
    tensor = tb.tensor(np.float32, (2, 4), storage, byte_offset=4)
    assert device.buffer(row(tb, tensor, 1), READ) == (tb.TensorBufferHandle(tensor), 28)
    assert_array_equal(read(tb, tensor), VALUES.ravel()[3:11].reshape(2, 4))


def use_by_clone(tb, tensor, _):
    return tb.array(tb.clone(tensor, np.float64))


def use_by_copy(tb, tensor, _):
    values = np.zeros_like(VALUES)
    tb.CopyTensor(tb.wrap(values), tensor, 0)
    return values


def use_by_pointer(tb, tensor, _):
    data = c_void_p()
    tb.TensorWaitForReadReady(tensor, PATIENCE_NS, data)
    return np.frombuffer(ctypes.string_at(data, VALUES.nbytes), np.float32)


def use_by_saving(tb, tensor, folder):
    tb.SaveFile(bytes(folder / "saved.npy"), c_array([tensor], c_uint64), 1, 0)
    return np.load(folder / "saved.npy")


def use_by_writer(tb, tensor, folder):
    writer = tb.make(tb.NewWriter, bytes(folder / "written.npz"), constant("FORMAT_NPZ"), 0)
    tb.WriterDeclareTensor(writer, b"w", tb.type_id(np.float32), c_array(VALUES.shape), 2)
    tb.WriterWriteTensor(writer, b"w", tensor, 0)
    tb.WriterCommit(writer, None)
    with np.load(folder / "written.npz") as file:
        return file["w"]


def use_by_buffer(tb, tensor, _):
    return np.frombuffer(tb.filled(tb.StorageToBuffer, tb.make(tb.TensorStorage, tensor)), "f4")


def use_by_dlpack(tb, tensor, _):
    managed = c_void_p()
    tb.ToDLPack(tensor, managed)
    return tb.array(tb.make(tb.FromDLPack, managed))


def use_by_arrow(tb, tensor, _):
    schema, array = (c_void_p * 9)(), (c_void_p * 10)()
    tb.ToArrow(tensor, 0, schema, array)
    values = tb.array(tb.make(tb.FromArrow, schema, array, 0))
    ctypes.CFUNCTYPE(None, c_void_p)(schema[7])(schema)
    return values


def use_by_proto(tb, tensor, _):
    proto = tb.filled(tb.ToTensorProto, tensor)
    return tb.array(tb.make(tb.FromTensorProto, proto, len(proto), 0))


USES = [use_by_clone, use_by_copy, use_by_pointer, use_by_saving, use_by_writer]
USES += [use_by_buffer, use_by_dlpack, use_by_arrow, use_by_proto]


@pytest.mark.parametrize("use", USES)
def test_each_use_on_the_host_fetches_once(tb, device, use, tmp_path):
    tensor = on_device(tb, device)
    device.refuse_next_copy()
    with fails(RESOURCE_EXHAUSTED):
        use(tb, tensor, tmp_path)
    for _ in range(2):
        assert_array_equal(use(tb, tensor, tmp_path).ravel(), VALUES.ravel())
    device.values(tensor)
    assert device.take_steps() == ["download", "download"]


def test_an_export_to_another_process_fetches(tb, device):
    tensor = tb.tensor(np.float32, VALUES.shape, flags=SHARED)
    tb.BindDelegate(tensor, device.delegate, NEW_BUFFER)
    device.fill(tensor, 7)
    with export(tb, tb.make(tb.TensorStorage, tensor))[0] as file:
        assert file.read() == np.full_like(VALUES, 7).tobytes()
    assert device.take_steps() == ["download"]


def test_the_host_side_is_allocated_on_first_use(tb, device):
    host, sizes = np.zeros(VALUES.nbytes + 64, np.uint8), []

    def allocate(size, alignment, _, data, __):
        sizes.append(size)
        data[0] = address(host) + -address(host) % alignment
        return RESOURCE_EXHAUSTED if len(sizes) == 1 else 0

    spec = device.allocator_spec = sized(c_type("TB_AllocatorSpec"), b"counting")
    spec.allocate = type(spec.allocate)(allocate)
    before = allocated_bytes(tb)
    tensor = on_device(tb, device, allocator=tb.make(tb.NewAllocator, spec, 0))
    early = row(tb, tensor, 1)
    device.add(tensor, 1)
    tb.Describe(tensor, None, 0)
    assert (tb.TensorData(tensor), sizes, allocated_bytes(tb)) == (None, [], before)

    with fails(RESOURCE_EXHAUSTED, "counting"):
        read(tb, tensor)
    assert (tb.TensorIsStale(tensor), device.take_steps()) == (1, [])

    for amount in 1, 2:
        assert_array_equal(read(tb, tensor), VALUES + amount)
        assert tb.TensorData(early) == address(host) + -address(host) % 64 + 16
        device.add(tensor, 1)
    assert (sizes, allocated_bytes(tb)) == ([VALUES.nbytes] * 2, before + VALUES.nbytes)


def test_an_empty_storage_is_never_copied(tb, device):
    tensor = fresh(tb, device, (0, 4))
    device.buffer(tensor, WRITE)
    tb.TensorWaitForWriteReady(tensor, PATIENCE_NS, None)
    assert tb.TensorData(tensor)
    device.buffer(tensor, READ)
    assert device.take_steps() == []


def test_a_buffer_too_large_is_an_error(tb, device):
    with fails(RESOURCE_EXHAUSTED):
        fresh(tb, device, (1 << 56,))
    assert device.take_steps() == []


def test_a_read_only_tensor_is_fetched_but_not_written(tb, device):
    tensor = on_device(tb, device, flags=READ_ONLY)
    for access in WRITE, OVERWRITE:
        with fails(FAILED_PRECONDITION, "read-only"):
            device.buffer(tensor, access)
    assert_array_equal(read(tb, tensor), VALUES)
    assert tb.TensorMutableData(tensor) is None


def test_a_tensor_of_another_delegate_or_of_none(tb, device):
    other = PythonDevice(tb, is_asynchronous=False)
    for tensor in tb.wrap(VALUES.copy()), on_host(tb, other):
        with fails(FAILED_PRECONDITION):
            device.buffer(tensor, READ)
    with fails(constant("CODE_ALREADY_EXISTS")):
        tb.BindDelegate(tensor, device.delegate, NEW_BUFFER)
    assert device.take_steps() == other.take_steps() == []


def test_a_write_that_the_library_is_told_of(tb, device):
    tensor = on_host(tb, device)
    device.values(tensor)
    tb.TensorSetStale(tensor)
    assert tb.TensorData(tensor) is None
    read(tb, tensor)
    assert device.take_steps() == ["upload", "download"]
