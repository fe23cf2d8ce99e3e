"""The buffer protocol, NumPy, DLPack and Arrow, in both directions."""

import array
import ctypes
import hashlib
import io
import types

import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest
import tensorbuf as tb

WHOLE_BYTES = [dtype for dtype in tb.dtypes() if dtype.bits >= 8 and dtype.block_length == 1]
PACKED = [dtype for dtype in tb.dtypes() if 0 < dtype.bits < 8]
LAYOUTS = [
    lambda a: a,
    lambda a: a.T,
    lambda a: a[::-1, ::-2],
    lambda a: a[1, 2, ...],
    lambda a: np.broadcast_to(a[0], (2, 4)),
]

capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def field(capsule, c_type, offset):
    """A field of the DLManagedTensorVersioned in a capsule."""
    return c_type.from_address(capsule_pointer(capsule, b"dltensor_versioned") + offset)


@pytest.mark.parametrize("dtype", WHOLE_BYTES)
def test_numpy_shares_every_type_and_layout(dtype):
    for layout in LAYOUTS:
        a = layout(np.arange(1, 13).reshape(3, 4).astype(dtype.name))
        t = tb.asarray(a)
        assert (t.dtype, t.shape, t.readonly) == (dtype, a.shape, not a.flags.writeable)
        assert t.tolist() == a.tolist()
        for back in (t.numpy(), np.asarray(t), t.__array__(copy=False)):
            assert back.dtype.type is a.dtype.type
            assert back.__array_interface__ == a.__array_interface__
        for copied in (t.numpy(copy=True), np.array(t)):
            assert not np.shares_memory(copied, a) and copied.tobytes() == a.tobytes()
    assert tb.asarray(np.empty((0, 3), dtype.name)).numpy().shape == (0, 3)


def test_a_subclass_shares_as_it_does_with_numpy():
    masked = np.ma.array([1, 2], mask=[False, False])
    assert tb.asarray(masked).numpy().__array_interface__ == np.asarray(masked).__array_interface__


@pytest.mark.parametrize("dtype", PACKED)
def test_packed_types_cross_only_when_asked_to_copy(dtype):
    a = np.arange(2**dtype.bits, dtype="uint8")[:0:-1].view(getattr(ml_dtypes, dtype))
    t = tb.array(a)
    assert (t.dtype, t.nbytes) == (dtype, -(-a.size * dtype.bits // 8))
    assert t.tolist() == a.tolist()
    for back in (t.numpy(copy=True), np.array(t)):
        assert back.dtype == a.dtype and back.tolist() == a.tolist()
    with pytest.raises(BufferError, match="array"):
        tb.asarray(a)
    for share in (t.numpy, lambda: np.asarray(t)):
        with pytest.raises(ValueError, match="copy=True"):
            share()
    rows = tb.zeros((2, 4), dtype)
    rows[1] = tb.array([1], dtype)
    assert rows.tolist() == [[0] * 4, [1] * 4]


def test_array_method_converts_only_if_it_may_copy():
    t = tb.array([1.5], "bfloat16")
    np.testing.assert_array_equal(np.asarray(t, "float32"), np.float32([1.5]), strict=True)
    with pytest.raises(ValueError, match="needs a copy"):
        np.asarray(t, "float32", copy=False)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        ([1, 2], TypeError),
        # From NumPy 2.6 on, a scalar shares through DLPack.
        *[(n, TypeError) for n in [ml_dtypes.bfloat16(3)] if not hasattr(n, "__dlpack__")],
        (np.arange(2, dtype=">i4"), BufferError),
        (np.ones(2, "i1,f4")["f1"], BufferError),
        (pa.array([True, False]), BufferError),
    ],
)
def test_asarray_refuses_what_only_array_can_copy(source, error):
    with pytest.raises(error):
        tb.asarray(source)
    assert tb.array(source).tolist() == np.array(source).tolist()


def test_sources_without_values_are_refused():
    for source in (None, np.array([None]), np.zeros(1, "M8[s]")):
        for convert in (tb.asarray, tb.array):
            with pytest.raises(TypeError):
                convert(source)
    with pytest.raises(BufferError, match=r"'>[il]'"):
        tb.asarray((ctypes.c_int32.__ctype_be__ * 2)())


@pytest.mark.parametrize(
    "source",
    [
        b"abc",
        bytearray(b"abc"),
        array.array("q", [1, -2]),
        (ctypes.c_float * 2 * 3)(),
        (ctypes.c_bool * 2)(True),
        memoryview(b"abcd")[::-2],
        memoryview(np.frombuffer(bytes(range(9)), "int32", offset=1)),
    ],
)
def test_buffers_are_shared(source):
    expected = np.asarray(memoryview(source)).__array_interface__
    assert tb.asarray(source).numpy().__array_interface__ == expected


def test_an_imported_buffer_is_locked_until_the_last_view_goes():
    source = bytearray(4)
    view = tb.asarray(source)[1:]
    with pytest.raises(BufferError):
        source.append(0)
    view.close()
    source.append(0)


def test_buffer_requests():
    t = tb.array([[1, 2], [3, 4]], "int16")
    view = memoryview(t.T)
    assert (view.format, view.strides, view.tolist()) == ("h", (2, 4), [[1, 3], [2, 4]])
    for plain in (t, t.view("bfloat16"), t.view("int4")):
        assert hashlib.sha1(plain).digest() == hashlib.sha1(t.numpy().tobytes()).digest()
    with pytest.raises(BufferError, match="contiguous"):
        hashlib.sha1(t.T)
    with pytest.raises(BufferError, match="no format for bfloat16"):
        memoryview(t.view("bfloat16"))
    with pytest.raises(TypeError, match="read-write"):
        io.BytesIO(b"ab").readinto(t.as_readonly())
    assert io.BytesIO(b"\x09\x00").readinto(t) == 2 and t[0, 0].item() == 9


@pytest.mark.parametrize("layout", LAYOUTS)
def test_dlpack_shares(layout):
    a = layout(np.arange(12.0).reshape(3, 4))
    back = np.from_dlpack(tb.from_dlpack(a), copy=False)
    assert back.__array_interface__ == a.__array_interface__


def test_a_negative_stride_leaves_through_dlpack_only_if_copy_is_given():
    a = np.arange(6).reshape(2, 3)[:, ::-1]
    t = tb.asarray(a)
    for export in (t.__dlpack__, lambda: np.from_dlpack(t)):
        with pytest.raises(BufferError, match=r"negative stride.*copy=True"):
            export()
    assert np.from_dlpack(t, copy=True).strides == a.copy().strides
    for take in (tb.asarray, tb.from_dlpack, tb.array):
        assert take(t).tolist() == a.tolist()
    for shape in (1, 2), (2, 0):  # Neither ever takes the step.
        idle = tb.Tensor.from_storage(t.storage, shape, "int64", strides=(-1, 1), offset=16)
        assert np.from_dlpack(idle).shape == shape


def test_dlpack_keywords():
    t = tb.array([1, 2], "int32")
    assert t.__dlpack_device__() == (1, 0)
    assert '"dltensor"' in repr(t.__dlpack__())
    assert '"dltensor"' in repr(t.__dlpack__(max_version=(0, 8)))
    for copy, source, flags in [
        (None, t, 0),
        (False, t.as_readonly(), 1),
        (True, t.as_readonly(), 2),
    ]:
        capsule = source.__dlpack__(max_version=(2, 0), copy=copy, dl_device=(1, 0), stream=None)
        assert field(capsule, ctypes.c_uint64, 24).value == flags
        assert (field(capsule, ctypes.c_void_p, 32).value == t.address) == (not copy)
    assert np.from_dlpack(t, device="cpu", copy=True).tolist() == [1, 2]
    with pytest.raises(BufferError, match="read-only"):
        t.as_readonly().__dlpack__()
    with pytest.raises(BufferError, match=r"cannot move to \(2, 0\)"):
        t.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        t.__dlpack__(stream=1)
    for keyword in ("max_version", "dl_device", "copy"):
        with pytest.raises(TypeError, match=keyword):
            t.__dlpack__(**{keyword: "x"})


def test_legacy_dlpack_is_read_only_unless_the_caller_vouches_for_it():
    a = np.arange(3)

    class Old:
        def __dlpack__(self, stream=None):
            return a.__dlpack__()

    for t in (tb.asarray(Old()), tb.from_dlpack(Old()), tb.from_dlpack(a.__dlpack__())):
        assert t.numpy().__array_interface__ == np.from_dlpack(Old()).__array_interface__
        assert t.readonly and t.storage.root.readonly
    tb.from_dlpack(Old(), writable=True)[0] = 7
    tb.from_dlpack(a.__dlpack__(), writable=True)[1] = 8
    assert a.tolist() == [7, 8, 2]


def test_a_producer_that_knows_versions_but_not_copy_stays_writable():
    class Versioned:
        def __dlpack__(self, stream=None, max_version=None):
            return np.arange(3).__dlpack__(max_version=max_version)

    assert not tb.asarray(Versioned()).readonly


def test_writable_does_not_overrule_a_producer():
    assert not tb.from_dlpack(np.arange(3), writable=True).readonly
    with pytest.raises(BufferError, match=r"writable.*read-only"):
        tb.from_dlpack(np.frombuffer(b"abc", "uint8"), writable=True)


def test_a_capsule_is_consumed_once_and_only_on_success():
    capsule = tb.array([1, 2]).__dlpack__(max_version=(1, 0))
    for c_type, offset in [(ctypes.c_uint32, 0), (ctypes.c_uint8, 52)]:  # major version, type code
        slot = field(capsule, c_type, offset)
        good, slot.value = slot.value, 99
        with pytest.raises(BufferError, match="99"):
            tb.from_dlpack(capsule)
        slot.value = good
    assert tb.from_dlpack(capsule).tolist() == [1, 2]
    with pytest.raises(ValueError, match="consumed"):
        tb.from_dlpack(capsule)
    with pytest.raises(TypeError, match="not list"):
        tb.from_dlpack([1])


def test_device_memory_passes_through_untouched():
    capsule = np.arange(2).__dlpack__(max_version=(1, 0))
    field(capsule, ctypes.c_int32, 40).value = 2  # CUDA
    t = tb.from_dlpack(capsule)
    assert (t.device, t.address, t.storage.allocation_type) == ((2, 0), None, "device")
    assert "int64" in repr(t)
    assert tb.from_dlpack(t.__dlpack__(stream=1)).device == (2, 0)
    for touch in (
        t.numpy,
        lambda: memoryview(t.storage),
        lambda: t.__dlpack__(copy=True),
        lambda: t.__dlpack__(stream=7),
    ):
        with pytest.raises(BufferError, match="device"):
            touch()


def test_arrow_shares_both_ways():
    a = np.arange(24, dtype="float32").reshape(2, 3, 4)
    exported = pa.array(tb.asarray(a))
    assert exported.to_numpy_ndarray().__array_interface__["data"][0] == a.ctypes.data
    assert (
        exported.type == pa.fixed_shape_tensor(pa.float32(), (3, 4)) == pa.field(tb.asarray(a)).type
    )
    t = tb.asarray(pa.FixedShapeTensorArray.from_numpy_ndarray(a)[1:])
    assert (t.address, t.readonly, t.tolist()) == (a[1].ctypes.data, True, a[1:].tolist())
    assert tb.asarray(pa.array([1, 2, 3])[1:]).tolist() == [2, 3]


def test_arrow_copies_only_when_asked():
    t = tb.array([1, 2, 3])[::2]
    with pytest.raises(BufferError):
        pa.array(t)
    assert pa.array(t.to_arrow(allow_copy=True)).equals(pa.array([1, 3]))
    flags = tb.from_arrow(pa.array([True, False]), allow_copy=True)
    assert pa.array(flags.to_arrow(allow_copy=True)).equals(pa.array([True, False]))


def test_arrow_imports_give_the_memory_back():
    before = pa.total_allocated_bytes()
    t = tb.from_arrow(pa.array(range(1000)))
    assert pa.total_allocated_bytes() > before
    t.close()
    for unfit in ([1, None], ["text"]):
        with pytest.raises(BufferError):
            tb.from_arrow(pa.array(unfit))
    assert pa.total_allocated_bytes() == before


ARROW_NUMBERS = [
    "bool",
    "int8",
    "uint8",
    "int32",
    "int64",
    "uint64",
    "float16",
    "float32",
    "float64",
]
EDGES = [0, 1, -1, -0.0, 0.1, 0.5, 255, 2049, 70000, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1]


@pytest.mark.parametrize("target", ARROW_NUMBERS)
def test_a_requested_arrow_type_is_given_if_it_holds_the_values(target):
    kind = pa.from_numpy_dtype(target)
    with np.errstate(all="ignore"):
        samples = [
            np.array([edge]).astype(source)
            for edge in [*EDGES, np.inf, np.nan]
            for source in ARROW_NUMBERS
        ]
        casts = [a.astype(target) for a in samples]
    for a, cast in zip(samples, casts, strict=True):
        for exporter in (tb.asarray(a), tb.asarray(a).to_arrow(allow_copy=True)):
            if cast.item() == a.item() or (np.isnan(a) and np.isnan(cast)):
                given = pa.array(exporter, type=kind).to_numpy(zero_copy_only=False)
                np.testing.assert_array_equal(given, cast, strict=True)
            else:
                with pytest.raises(ValueError, match=f"requested_schema asks for {target}"):
                    pa.array(exporter, type=kind)


def requested(source, kind):
    """Unlike `pa.array`, this asks for an extension type too."""
    capsules = source.__arrow_c_array__(kind.__arrow_c_schema__())
    return pa.array(types.SimpleNamespace(__arrow_c_array__=lambda _: capsules))


def test_requested_arrow_types_of_rows_strings_and_bools():
    a = np.arange(12, dtype="float32").reshape(2, 2, 3)
    t, rows = tb.asarray(a), a.reshape(2, 6).tolist()
    turned = tb.array(a.transpose(0, 2, 1)).transpose(0, 2, 1)
    for source, kind, values, is_shared in [
        (t, pa.fixed_shape_tensor(pa.float32(), (2, 3)), rows, True),
        (t, pa.fixed_shape_tensor(pa.int8(), (2, 3)), rows, False),
        (t, pa.list_(pa.float32(), 6), rows, True),
        (t[0], pa.list_(pa.float32(), 3), a[0].tolist(), True),
        (t[0].T, pa.list_(pa.float64(), 2), a[0].T.tolist(), False),
        (t[0, 0], pa.float32(), a[0, 0].tolist(), True),
        (turned, pa.array(turned).type, pa.array(turned).to_pylist(), False),
        (turned.to_arrow(allow_copy=True), pa.array(t).type, rows, False),
        (tb.array(["é"]), pa.large_string(), ["é"], False),
        (tb.array(["é"]).to_arrow(utf8=True), pa.large_binary(), ["é".encode()], False),
        (tb.array([True]), pa.bool8(), [True], False),
        (tb.array([1.5], "bfloat16"), pa.float32(), [1.5], False),
    ]:
        given = requested(source, kind)
        assert (given.type, given.to_pylist()) == (kind, values)
        assert (given.buffers()[-1].address == t.address) == is_shared
    schema = pa.schema({"t": pa.fixed_shape_tensor(pa.float64(), (2, 3))})
    assert pa.table({"t": t}, schema=schema)["t"].chunk(0).to_numpy_ndarray().tolist() == a.tolist()
    with pytest.raises(BufferError, match="requested_schema is"):
        pa.table(
            {"t": turned.to_arrow(allow_copy=True)}, schema=pa.schema({"t": pa.array(turned).type})
        )


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([1], pa.timestamp("s")),
        ([1], pa.large_string()),
        ([1], pa.dictionary(pa.int64(), pa.int64())),
        ([1], pa.list_(pa.int64(), 1)),
        (["1"], pa.int64()),
        (["a"], pa.string()),
        ([[1, 2]], pa.int64()),
        ([[1, 2]], pa.list_(pa.int64())),
        ([[1, 2]], pa.list_(pa.field("item", pa.int64(), nullable=False), 2)),
        ([[[1, 2]]], pa.fixed_shape_tensor(pa.int64(), (2, 1))),
        ([[[1, 2]]], pa.fixed_shape_tensor(pa.int64(), (1, 2), permutation=(1, 0))),
    ],
)
def test_other_requested_arrow_types_are_refused(values, kind):
    with pytest.raises(BufferError, match="requested_schema is"):
        requested(tb.array(values), kind)
