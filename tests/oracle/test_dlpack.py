"""DLPack in both directions, with NumPy at the other end."""

import ctypes
import weakref

import numpy as np
import pytest
from files import fails
from layouts import random_array, random_shape
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, Error, address, c_type, sized
from reference import assert_same_bits, dtypes

TYPES = dtypes(
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64"
    " complex64 complex128"
)

# Capsules keep pointers to their names, so these must live as long as the module.
NAMES = {True: b"dltensor_versioned", False: b"dltensor"}
USED_NAMES = {True: b"used_dltensor_versioned", False: b"used_dltensor"}


def python_function(name, result, *arguments):
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


new_capsule = python_function(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
capsule_pointer = python_function(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)
rename_capsule = python_function(
    "PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p
)

both_forms = pytest.mark.parametrize("versioned", [True, False], ids=["versioned", "legacy"])


def from_numpy(tb, array, versioned):
    capsule = array.__dlpack__(max_version=(1, 0) if versioned else None)
    function = tb.FromDLPack if versioned else tb.FromLegacyDLPack
    tensor = tb.make(function, capsule_pointer(capsule, NAMES[versioned]))
    rename_capsule(capsule, USED_NAMES[versioned])
    return tensor


def to_numpy(tb, tensor, versioned):
    managed = ctypes.c_void_p()
    (tb.ToDLPack if versioned else tb.ToLegacyDLPack)(tensor, ctypes.byref(managed))

    class Producer:
        def __dlpack__(self, **_):
            return new_capsule(managed, NAMES[versioned], None)

    return np.from_dlpack(Producer())


def assert_same_memory(actual, expected):
    assert_same_bits(actual, expected)
    assert expected.size == 0 or address(actual) == address(expected)


@both_forms
@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_any_layout_crosses_with_no_copy(tb, rng, dtype, versioned):
    for _ in range(40):
        array = random_array(rng, dtype, random_shape(rng))
        assert_same_memory(tb.array(from_numpy(tb, array, versioned)), array)
        assert_same_memory(to_numpy(tb, tb.wrap(array), versioned), array)


@both_forms
def test_the_last_owner_frees_the_array(tb, versioned):
    original = np.arange(5.0)
    watcher = weakref.ref(original)
    returned = to_numpy(tb, from_numpy(tb, original, versioned), versioned)
    del original
    tb.release_all()
    assert watcher() is not None
    assert returned.tolist() == [0, 1, 2, 3, 4]
    del returned
    assert watcher() is None


@pytest.mark.parametrize("writeable", [True, False])
def test_read_only_survives_the_round_trip(tb, writeable):
    array = np.arange(5.0)
    array.flags.writeable = writeable
    tensor = from_numpy(tb, array, versioned=True)
    assert tb.array(tensor).flags.writeable == writeable
    assert to_numpy(tb, tensor, versioned=True).flags.writeable == writeable


def test_the_legacy_form_cannot_carry_read_only(tb):
    with pytest.raises(Error) as error:
        to_numpy(tb, tb.wrap(np.frombuffer(b"abcd", np.uint8)), versioned=False)
    assert error.value.code == FAILED_PRECONDITION


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


def from_numpy_on(tb, array, device_type):
    """Imports NumPy's legacy export, which starts with a DLTensor, as if it were on a device."""
    capsule = array.__dlpack__()
    description = DLTensor.from_address(capsule_pointer(capsule, NAMES[False]))
    description.device_type = device_type
    tensor = tb.make(tb.FromLegacyDLPack, ctypes.addressof(description))
    rename_capsule(capsule, USED_NAMES[False])
    return tensor


@pytest.mark.parametrize(
    ("device_type", "is_on_host"),
    [(2, False), (3, True), (10, False), (11, True), (13, False)],
    ids=["cuda", "cuda_host", "rocm", "rocm_host", "cuda_managed"],
)
def test_of_a_gpus_memory_only_the_pinned_kind_is_read(tb, device_type, is_on_host):
    array = np.arange(4, dtype=np.int32)
    view = tb.make(tb.Slice, from_numpy_on(tb, array, device_type), 0, 1, 3, 1)
    assert tb.TensorData(view) == (address(array) + 4 if is_on_host else None)

    managed = ctypes.c_void_p()
    tb.ToLegacyDLPack(view, ctypes.byref(managed))
    again = DLTensor.from_buffer_copy(DLTensor.from_address(managed.value))
    tb.make(tb.FromLegacyDLPack, managed)
    assert again.device_type == device_type
    assert (again.data, again.byte_offset) == (address(array) + 4, 0)


def test_a_device_type_that_was_left_at_zero(tb):
    with fails(INVALID_ARGUMENT, "device_type 0"):
        from_numpy_on(tb, np.arange(4), 0)


@both_forms
def test_importing_our_own_export_keeps_no_earlier_one(tb, versioned):
    export, import_ = (
        (tb.ToDLPack, tb.FromDLPack) if versioned else (tb.ToLegacyDLPack, tb.FromLegacyDLPack)
    )
    array = np.arange(12).reshape(3, 4)[::-1, 1:]
    first = tb.wrap(array)
    tensor, managed, counts = ctypes.c_uint64(), ctypes.c_void_p(), set()
    tb.Retain(first, tensor)
    for _ in range(20):
        export(tensor, ctypes.byref(managed))
        tb.Release(tensor)
        import_(managed, tensor)
        tb.GetMemoryStats(stats := sized(c_type("TB_MemoryStats")))
        counts.add(stats.live_storages)
    assert len(counts) == 1
    assert tb.SharesRoot(first, tb.own(tensor.value)) == 1
    assert_same_memory(tb.array(tensor), array)
