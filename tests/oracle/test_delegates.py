"""Which uses fetch a delegate's bytes, and delegates that break their side of the contract.

bindings/opencl has the conformance suite for those that keep it.
"""

import ctypes

import numpy as np
import pytest
from delegates import NEW_BUFFER, OVERWRITE, READ, WRITE, Device
from files import fails
from layouts import Layout, pick, random_bytes, random_shape, random_strides
from library import (
    FAILED_PRECONDITION,
    INTERNAL,
    INVALID_ARGUMENT,
    READ_ONLY,
    RESOURCE_EXHAUSTED,
    UNIMPLEMENTED,
    address,
    constant,
    csr_level,
    sparsity,
)
from reference import dtypes

UNAVAILABLE = constant("CODE_UNAVAILABLE")


def read(tb, tensor):
    out = ctypes.create_string_buffer(tb.TensorByteSize(tensor))
    tb.TensorRead(tensor, out, len(out))
    return out.raw


def new_fence(tb):
    signal = ctypes.c_uint64()
    fence = tb.make(tb.NewFence, signal)
    return tb.own(signal.value), fence


def test_a_write_fetches_unless_it_replaces_every_byte(tb, rng):
    device, fetches = Device(tb), 0
    for _ in range(600):
        dtype, shape = pick(rng, dtypes("uint8 int32")), random_shape(rng)
        layout = Layout(dtype, shape, random_strides(rng, shape))
        expected, written = random_bytes(rng, layout.end), np.zeros(layout.end, np.uint8)
        view, values = layout.over(expected), random_bytes(rng, layout.over(expected).nbytes)
        if view.size == 0:
            continue
        storage, offset = device.storage(expected.tobytes()), address(view) - address(expected)
        tensor = tb.tensor(dtype, shape, storage, strides=layout.strides, byte_offset=offset)
        device.log.clear()
        tb.TensorWrite(tensor, address(values), values.size)

        layout.assign(expected, values.tobytes())
        layout.assign(written, b"\1" * values.size)
        assert read(tb, tb.tensor(np.uint8, [layout.end], storage)) == expected.tobytes(), layout
        # Elements that share an address may cover it all too, but need not be found out.
        if written.sum() == values.size:
            assert device.log == ([] if written.all() else ["download"]), layout
            fetches += len(device.log)
    assert 100 < fetches < 400


def test_the_spare_bits_of_a_packed_tensor_are_fetched(tb):
    device = Device(tb)
    storage = device.storage(b"\x21\x43")
    tb.TensorWrite(tb.tensor("uint4", [3], storage), b"\xff\xff", 2)
    assert read(tb, tb.tensor(np.uint8, [2], storage)) == b"\xff\x4f"


def test_an_overwrite_on_the_device_is_trusted_only_for_all_the_bytes(tb):
    words = [b"", b"ab", b"c"]
    for tensor, expected in [
        (tb.string_tensor(words), []),
        (tb.make(tb.Slice, tb.string_tensor(words), 0, 0, 2, 1), ["upload"]),
    ]:
        device = Device(tb)
        tb.BindDelegate(tensor, device.handle, NEW_BUFFER)
        device.wait(tensor, OVERWRITE)
        assert device.log == expected

    device = Device(tb)
    one_of_four = sparsity([csr_level([0, 1], [2])])
    tensor = tb.tensor(np.uint8, [4], device.storage(b"abcd"), sparsity=one_of_four)
    tb.TensorWaitForAccess(tensor, OVERWRITE, 0)
    assert device.log == ["download"]


def test_a_new_buffer_gets_its_host_side_with_no_copy(tb):
    device = Device(tb)
    storage = tb.make(tb.NewDelegateStorage, device.handle, NEW_BUFFER, 4, 0, 0)
    tensor = tb.tensor(np.uint8, [4], storage)
    tb.TensorSetChanged(tensor, 1)
    assert (tb.TensorVersion(tensor), tb.TensorIsStale(tensor)) == (1, 0)
    assert (tb.TensorData(tensor), tb.storage_info(tensor).allocated_bytes) == (None, 0)
    device.wait(tensor, READ)
    tb.TensorWaitForAccess(tensor, READ, 0)
    assert tb.TensorData(tensor)
    assert tb.storage_info(tensor).allocated_bytes >= 4
    assert device.log == []


def test_no_bytes_are_never_copied(tb):
    device = Device(tb)
    tensor = device.tensor(b"")
    tb.TensorWaitForWriteReady(tensor, 0, None)
    device.wait(tensor, READ)
    assert (device.log, tb.TensorIsStale(tensor)) == ([], 0)


def test_a_fetched_tensor_has_a_pointer_only_where_any_other_would(tb):
    device = Device(tb)
    tensor = device.tensor(b"abcd")
    tb.TensorWaitForAccess(tensor, READ, 0)
    # While any root is stale, the getters take their slow path.
    device.tensor(b"stale")
    constant_view = tb.make(tb.RetainReadOnly, tensor)
    assert ctypes.string_at(tb.TensorData(constant_view), 4) == b"abcd"
    assert tb.TensorMutableData(tensor) == tb.TensorData(tensor)
    assert tb.TensorMutableData(constant_view) is None
    assert tb.StorageMutableData(tb.make(tb.TensorStorage, constant_view)) is None
    assert tb.TensorData(tb.make(tb.Slice, tensor, 0, 0, 2, 2)) is None


def test_a_read_only_tensor_is_fetched_but_never_made_stale(tb):
    tensor = Device(tb).tensor(b"abcd", READ_ONLY)
    assert read(tb, tensor) == b"abcd"
    with fails(FAILED_PRECONDITION, "read-only"):
        tb.TensorSetStale(tensor)
    assert tb.TensorIsStale(tensor) == 0


def test_a_write_that_is_refused_after_its_wait_is_not_counted(tb):
    tensor = Device(tb).tensor(b"abcd")
    with fails(INVALID_ARGUMENT, "complex64"):
        tb.CopyTensor(tensor, tb.wrap(np.zeros(4, np.complex64)), 0)
    assert (tb.TensorVersion(tensor), tb.TensorIsStale(tensor)) == (0, 1)
    assert read(tb, tensor) == b"abcd"


def test_a_slice_of_a_workers_storage_is_the_workers_too(tb):
    tensor = tb.tensor(np.uint8, [4])
    start = tb.TensorData(tensor)
    view = tb.make(tb.TensorAttachFence, tensor, new_fence(tb)[1], WRITE)
    for source, expected in (tensor, None), (view, start + 1):
        part = tb.make(tb.SliceStorage, tb.make(tb.TensorStorage, source), 1, 2)
        assert tb.StorageMutableData(part) == expected


def test_a_fence_gives_a_tensor_no_buffer(tb):
    tensor = tb.tensor(np.uint8, [4])
    assert tb.TensorBufferHandle(tensor) == NEW_BUFFER
    tb.TensorAttachFence(tensor, new_fence(tb)[1], READ, None)
    assert tb.TensorBufferHandle(tensor) == NEW_BUFFER


def test_without_the_optional_callbacks(tb):
    device = Device(tb, allocate=None, copy_to=None, free_buffer=None)
    with fails(UNIMPLEMENTED, '"card" has no allocate'):
        tb.make(tb.NewDelegateStorage, device.handle, NEW_BUFFER, 4, 0, 0)
    tensor = device.tensor(b"abcd")
    tb.TensorWrite(tensor, b"x", 1)
    with fails(UNIMPLEMENTED, '"card" has no copy_to'):
        device.wait(tensor, WRITE)
    assert read(tb, tensor) == b"xbcd"


def test_a_size_that_no_host_could_hold_is_not_passed_on(tb):
    device = Device(tb)
    with fails(RESOURCE_EXHAUSTED, 2**64 - 1):
        tb.make(tb.NewDelegateStorage, device.handle, NEW_BUFFER, 2**64 - 1, 0, 0)
    assert device.buffers == []


def test_success_with_no_buffer(tb):
    tensor = tb.tensor(np.uint8, [4])
    with fails(INTERNAL, '"card"', "negative buffer handle"):
        tb.BindDelegate(tensor, Device(tb, allocate=lambda *_: 0).handle, NEW_BUFFER)
    assert tb.make(tb.TensorDelegate, tensor) == 0


def test_a_pending_handle_that_is_no_fence_stays_its_owners(tb):
    other = tb.tensor(np.uint8, [1])

    def copy_from(copy, _):
        copy[0].pending = other
        return 0

    tensor = Device(tb, copy_from=copy_from).tensor(b"abcd")
    with fails(INTERNAL, '"card"', other, "no live fence"):
        read(tb, tensor)
    assert (tb.TensorIsStale(tensor), tb.TensorByteSize(other)) == (1, 1)


@pytest.mark.parametrize(("callback", "side"), [("copy_from", "host"), ("copy_to", "device")])
def test_a_copy_whose_fence_fails_is_reported_once_and_tried_again(tb, callback, side):
    signal, fence = new_fence(tb)
    tb.SignalFence(signal, tb.NewStatus(UNAVAILABLE, b"link down"))
    pending = [ctypes.c_uint64()]
    tb.Retain(fence, pending[0])

    def fail_once(copy, arg):
        if not pending:
            return getattr(device, callback)(copy, arg)
        copy[0].pending = pending.pop().value
        return 0

    device = Device(tb, **{callback: fail_once})
    tensor = device.tensor(b"abcd")

    def round_trip():
        tb.TensorWrite(tensor, b"x", 1)
        device.wait(tensor, READ)

    with fails(UNAVAILABLE, '"card"', f"copy to the {side}: link down"):
        round_trip()
    round_trip()
    assert device.buffers[0].tobytes() == b"xbcd"


def test_a_binding_that_is_overtaken_frees_its_own_buffer(tb):
    tensor, winner = tb.tensor(np.uint8, [4]), Device(tb)

    def allocate(*arguments):
        tb.BindDelegate(tensor, winner.handle, 7)
        return loser.allocate(*arguments)

    loser = Device(tb, allocate=allocate)
    with fails(constant("CODE_ALREADY_EXISTS"), "already bound"):
        tb.BindDelegate(tensor, loser.handle, NEW_BUFFER)
    assert (tb.TensorBufferHandle(tensor), loser.log) == (7, ["free 0"])
    tb.release_all()
    assert (winner.log, loser.log) == (["free 7"], ["free 0"])


def test_callbacks_in_no_module_need_none_kept(tb):
    """ctypes makes its callbacks in anonymous memory, as a JIT does."""
    keep_module, results = constant("MEMORY_KEEP_MODULE"), []
    assert read(tb, Device(tb, keep_module).tensor(b"abcd")) == b"abcd"

    @ctypes.CFUNCTYPE(None, ctypes.c_int32, ctypes.c_void_p)
    def on_done(result, _):
        results.append(tb.GetCode(result))

    signal, fence = new_fence(tb)
    tb.OnFenceDone(fence, on_done, None, keep_module)
    tb.SignalFence(signal, UNAVAILABLE)
    assert results == [UNAVAILABLE]


def test_a_failure_with_no_words_is_not_taken_for_an_abandoned_fence(tb):
    signal, fence = new_fence(tb)
    tb.SignalFence(signal, tb.NewStatus(UNAVAILABLE, b""))
    with fails(UNAVAILABLE, "the work failed"):
        tb.WaitForFence(fence, 0)
    assert tb.describe(fence) == 'fence, failed: "the work failed"'


def test_fences_that_could_serve_nothing_are_refused(tb):
    place = ctypes.c_uint64()
    with fails(INVALID_ARGUMENT, "same place"):
        tb.NewFence(place, place)
    dataless = tb.tensor(np.uint8, [4], flags=constant("TENSOR_DATALESS"))
    with fails(FAILED_PRECONDITION, "dataless"):
        tb.TensorAttachFence(dataless, new_fence(tb)[1], READ, None)
