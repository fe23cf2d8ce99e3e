"""Tensors from other libraries' objects."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, cast

from . import (
    _dlpack,
    _exports,
    _from_lists,
    _native,
    _nulls,
    _pytorch,
    _scipy,
    _tables,
    _tensorflow,
)
from ._dtype import DType, DTypeLike
from ._joining import dtype_of_numpy
from ._loaded import is_instance
from ._numpy import needs_ml_dtypes
from ._resource import Memory, memory_flags, unsigned
from ._storage import Storage, borrow, tensor_over

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from typing_extensions import Buffer as BytesLike

    from ._making import Shape
    from ._tensor import Tensor

_NATIVE_ORDER = "@=^" + ("<" if sys.byteorder == "little" else ">!")
_NUMPY_STRING_KINDS = "SUTO"
_FORMAT_KINDS = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQNc", "uint"),
    **dict.fromkeys("efd", "float"),
    **dict.fromkeys(("Zf", "Zd", "F", "D"), "complex"),
}


def asarray(source: object, /) -> Tensor:
    """A tensor over the memory of `source`, which it keeps alive. Never copies.

    It takes a tensor, a NumPy array, or anything that speaks Arrow, DLPack or the buffer protocol.
    The result is read-only if the source is, or cannot say.
    """
    if isinstance(source, Storage):
        return tensor_over(source, source.nbytes, "uint8")
    if isinstance(source, Memory):
        return cast("Tensor", source.retain(source.handle))
    if is_instance(source, "numpy", "ndarray"):
        return _from_numpy(source)
    # Arrow's arrays are immutable, and only its own protocol says so in every version.
    if hasattr(source, "__arrow_c_array__"):
        return from_arrow(source)
    if hasattr(source, "__dlpack__"):
        return from_dlpack(source)
    if not _is_value(source):
        try:
            view = memoryview(source)  # type: ignore[arg-type]
        except TypeError:
            pass
        else:
            return _from_view(view)
    raise TypeError(f"{type(source).__name__} has no memory to share; array() copies values")


def array(source: object, /, dtype: DTypeLike | None = None, *, shared: bool = False) -> Tensor:
    """A new, contiguous, writable tensor with a copy of the values of `source`.

    It takes what `asarray` does, and also numbers, strings, nested lists, SciPy's matrices, and
    arrays that cannot be shared.
    """
    target = None if dtype is None else DType(dtype)
    if (
        not shared
        and (stacked := _from_lists.stack_if_plain(source, target, values_of)) is not None
    ):
        return stacked
    values = values_of(source, target)
    return _native.clone(values, target.code if target else 0, memory_flags(shared=shared))


def from_dlpack(source: object, /, *, writable: bool = False) -> Tensor:
    """A tensor over the memory of an object with `__dlpack__`, or of a capsule. Never copies.

    DLPack before 1.0 cannot say whether the memory may be written, so its tensors are read-only
    unless you vouch for that with `writable`. That is refused if the producer says read-only.
    """
    _check_unmasked(source)
    capsule = _dlpack.capsule_of(source) if hasattr(source, "__dlpack__") else source
    tensor = _native.from_dlpack_capsule(capsule, bool(writable))
    if is_instance(source, "numpy", "ndarray") and _exports.owner_of(source) is not None:
        return _from_numpy(source)
    if _pytorch.is_tensor(source):
        _pytorch.forbid_resizing(source)
    return tensor


def from_arrow(source: object, /, *, allow_copy: bool = False) -> Tensor:
    """A read-only tensor over an object with `__arrow_c_array__`.

    Only strings and Arrow's bool, which is packed into bits, need `allow_copy`.
    """
    export = getattr(source, "__arrow_c_array__", None)
    if export is None:
        raise TypeError(f"{type(source).__name__} has no __arrow_c_array__")
    schema, values = export()
    return _native.from_arrow_capsules(schema, values, bool(allow_copy))


def from_proto(data: BytesLike, /, *, max_implied_bytes: int | None = None) -> Tensor:
    """A copy of the values in TensorFlow's TensorProto.

    A proto may leave out values that repeat its last one; by default, up to 256 MiB of them.
    """
    if max_implied_bytes is not None and unsigned(max_implied_bytes, "max_implied_bytes") == 0:
        raise ValueError("max_implied_bytes must be at least 1")
    return _native.from_proto(borrow(data), max_implied_bytes or 0)


def from_tflite_strings(data: BytesLike, /, shape: Shape) -> Tensor:
    """A copy of the strings in a TfLiteTensor's data."""
    return _native.from_tflite_strings(borrow(data), shape)


def values_of(source: object, target: DType | None) -> Tensor:
    """A tensor to copy from, which shares the memory of `source` only if it can."""
    if is_instance(source, "numpy", "ndarray") or is_instance(source, "numpy", "generic"):
        return _numpy_values(source)
    if _is_value(source) or (isinstance(source, bytes) and target == "string"):
        return _from_lists.from_list(source, target, values_of)
    if _pytorch.is_tensor(source):
        return _native.from_dlpack_capsule(_dlpack.capsule_of(_pytorch.resolved(source)), False)
    if _tensorflow.cannot_export(source):
        return _numpy_values(_tensorflow.values_of(source))
    if _scipy.is_matrix(source):
        return _scipy.from_matrix(source, _numpy_values)
    if hasattr(source, "__arrow_c_array__") and not isinstance(source, Memory):
        return from_arrow(source, allow_copy=True)
    if not hasattr(source, "__dlpack__") and (
        hasattr(source, "__array__") or hasattr(source, "__array_interface__")
    ):
        _nulls.refuse(source)
        values = _plain_array(source)
        if _nulls.is_columnar(type(source)):
            _tables.check_integers_kept(source, values)
        return _numpy_values(values)
    return asarray(source)


def _is_value(source: object) -> bool:
    plain = isinstance(source, int | float | complex | str | list | tuple | range)
    return plain or is_instance(source, "numpy", "generic")


def _plain_array(source: object) -> NDArray[Any]:
    """A subclass may mean something else by `data` and `view`."""
    import numpy

    _check_unmasked(source)
    return numpy.asarray(source)


def _check_unmasked(source: object) -> None:
    if is_instance(source, "numpy.ma", "MaskedArray") and sys.modules["numpy.ma"].is_masked(source):
        raise ValueError("the array has masked elements, and a tensor has no mask; use filled()")


def _numpy_values(source: object) -> Tensor:
    values = _plain_array(source)
    if values.dtype.kind in _NUMPY_STRING_KINDS:
        return _from_lists.from_strings(values.shape, values.ravel().tolist())
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    dtype = dtype_of_numpy(values.dtype)
    if dtype.bits < 8:
        return _from_numpy(values.view("uint8")).astype(f"uint{dtype.bits}").view(dtype)
    if any(stride % values.itemsize for stride in values.strides):
        values = values.copy()
    return _from_numpy(values)


def _from_numpy(source: object) -> Tensor:
    values = _plain_array(source)
    if values.dtype.kind in _NUMPY_STRING_KINDS:
        raise TypeError(
            f"NumPy's {values.dtype.name} has no memory to share; array() copies strings"
        )
    if not values.dtype.isnative:
        raise BufferError(f"{values.dtype.str} is in another byte order; array() copies it")
    dtype = dtype_of_numpy(values.dtype)
    if not needs_ml_dtypes(dtype):
        return _from_view(values.data)
    if dtype.bits < 8:
        raise BufferError(f"NumPy gives each {dtype} a whole byte; array() packs a copy")
    return _from_view(values.view(f"uint{dtype.bits}").data).view(dtype)


def _from_view(view: memoryview) -> Tensor:
    if view.suboffsets:
        raise BufferError("a buffer with suboffsets is not one block of memory")
    dtype = _type_of(view)
    shape, strides = view.shape or (), view.strides or ()
    if view.c_contiguous or view.nbytes == 0:
        return tensor_over(_exports.storage_over(view, 0, view.nbytes), shape, dtype)
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    if any(stride % view.itemsize for stride, reach in zip(strides, reaches, strict=True) if reach):
        raise BufferError(f"strides {strides} are not whole elements of {view.itemsize} bytes")
    before = -sum(reach for reach in reaches if reach < 0)
    storage = _exports.storage_over(view, -before, sum(map(abs, reaches)) + view.itemsize)
    steps = [stride // view.itemsize for stride in strides]
    return tensor_over(storage, shape, dtype, before, steps)


def _type_of(view: memoryview) -> str:
    code = view.format.lstrip(_NATIVE_ORDER if view.itemsize > 1 else "@=^<>!")
    if code == "?":
        return "bool"
    if code not in _FORMAT_KINDS:
        raise BufferError(f"there is no dtype for the buffer format {view.format!r}")
    return f"{_FORMAT_KINDS[code]}{8 * view.itemsize}"
