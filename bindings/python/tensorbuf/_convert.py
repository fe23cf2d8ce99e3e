"""Tensors from other libraries' objects."""

from __future__ import annotations

import functools
import sys
from typing import TYPE_CHECKING

from . import _lists, _native, _tensor
from ._dtype import DType, DTypeLike
from ._numpy import needs_ml_dtypes
from ._storage import Storage

if TYPE_CHECKING:
    from ._tensor import Tensor

_DLPACK_VERSION = (1, 3)
_NATIVE_ORDER = "@=^" + ("<" if sys.byteorder == "little" else ">!")
_FORMAT_KINDS = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQNc", "uint"),
    **dict.fromkeys("efd", "float"),
    **dict.fromkeys(("Zf", "Zd", "F", "D"), "complex"),
}

# NumPy takes microseconds to name a dtype.
_dtype_of_numpy = functools.cache(DType)


def asarray(source: object, /) -> Tensor:
    """A tensor over the memory of `source`, which it keeps alive. Never copies.

    It takes a tensor, a NumPy array, or anything that speaks Arrow, DLPack or the buffer protocol.
    The result is read-only if the source is.
    """
    if isinstance(source, _tensor.Tensor):
        return _tensor.Tensor.retain(source.handle)
    if isinstance(source, Storage):
        return _tensor.Tensor.from_storage(source, source.nbytes, "uint8")
    if _is_numpy(source, "ndarray"):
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


def array(source: object, /, dtype: DTypeLike | None = None) -> Tensor:
    """A new, contiguous, writable tensor with a copy of the values of `source`.

    It takes what `asarray` does, and also numbers, nested lists, and arrays that cannot be shared.
    """
    target = None if dtype is None else DType(dtype)
    values = values_of(source, target)
    return values.astype(target or values.dtype)


def from_dlpack(source: object, /) -> Tensor:
    """A tensor over the memory of an object with `__dlpack__`, or of a capsule. Never copies."""
    export = getattr(source, "__dlpack__", None)
    if export is not None:
        try:
            source = export(max_version=_DLPACK_VERSION, copy=False)
        except TypeError:  # The producer is older than these keywords.
            source = export()
    return _native.from_dlpack_capsule(source)


def from_arrow(source: object, /, *, allow_copy: bool = False) -> Tensor:
    """A read-only tensor over an object with `__arrow_c_array__`.

    Only Arrow's bool, which is packed into bits, needs `allow_copy`.
    """
    export = getattr(source, "__arrow_c_array__", None)
    if export is None:
        raise TypeError(f"{type(source).__name__} has no __arrow_c_array__")
    schema, values = export()
    return _native.from_arrow_capsules(schema, values, bool(allow_copy))


def values_of(source: object, target: DType | None) -> Tensor:
    """A tensor to copy from, which shares the memory of `source` only if it can."""
    if _is_numpy(source, "ndarray") or _is_numpy(source, "generic"):
        return _numpy_values(source)
    if _is_value(source):
        return _lists.from_list(source, target)
    if hasattr(source, "__arrow_c_array__") and not isinstance(source, _tensor.Tensor):
        return from_arrow(source, allow_copy=True)
    if not hasattr(source, "__dlpack__") and (
        hasattr(source, "__array__") or hasattr(source, "__array_interface__")
    ):
        return _numpy_values(source)
    return asarray(source)


def _is_numpy(source: object, class_name: str) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(source, getattr(numpy, class_name))


def _is_value(source: object) -> bool:
    plain = isinstance(source, int | float | complex | list | tuple | range)
    return plain or _is_numpy(source, "generic")


def _numpy_values(source: object) -> Tensor:
    import numpy

    values = numpy.asarray(source)
    if not values.dtype.isnative:
        values = values.astype(values.dtype.newbyteorder("="))
    dtype = _dtype_of_numpy(values.dtype)
    if dtype.bits < 8:
        return _from_numpy(values.view("uint8")).astype(f"uint{dtype.bits}").view(dtype)
    if any(stride % values.itemsize for stride in values.strides):
        values = values.copy()
    return _from_numpy(values)


def _from_numpy(source: object) -> Tensor:
    import numpy

    values = numpy.asarray(source)  # A subclass may mean something else by `data` and `view`.
    if not values.dtype.isnative:
        raise BufferError(f"{values.dtype.str} is in another byte order; array() copies it")
    dtype = _dtype_of_numpy(values.dtype)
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
        return _tensor.Tensor.from_storage(_native.wrap_view(view, 0, view.nbytes), shape, dtype)
    reaches = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    if any(stride % view.itemsize for stride, reach in zip(strides, reaches, strict=True) if reach):
        raise BufferError(f"strides {strides} are not whole elements of {view.itemsize} bytes")
    before = -sum(reach for reach in reaches if reach < 0)
    storage = _native.wrap_view(view, -before, sum(map(abs, reaches)) + view.itemsize)
    steps = [stride // view.itemsize for stride in strides]
    return _tensor.Tensor.from_storage(storage, shape, dtype, strides=steps, offset=before)


def _type_of(view: memoryview) -> str:
    code = view.format.lstrip(_NATIVE_ORDER if view.itemsize > 1 else "@=^<>!")
    if code == "?":
        return "bool"
    if code not in _FORMAT_KINDS:
        raise BufferError(f"there is no dtype for the buffer format {view.format!r}")
    return f"{_FORMAT_KINDS[code]}{8 * view.itemsize}"
