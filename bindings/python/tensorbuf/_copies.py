"""Copies with options, and copies that keep a description."""

from __future__ import annotations

from array import array
from typing import TYPE_CHECKING, TypedDict

from . import _convert, _making, _native, _parameters
from ._dtype import DType, DTypeLike
from ._making import description_of
from ._resource import memory_flags, unsigned

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._quantization import Quantization
    from ._tensor import Tensor

_MOST_THREADS = 2**31 - 1


class CopyOptions(TypedDict, total=False):
    saturate: bool
    ties_away: bool
    scale: object
    bias: object
    axis: int | None
    max_threads: int | None


def max_threads() -> int:
    """How many threads a large copy may use now, the caller's included."""
    return _native.max_threads()


def set_max_threads(count: int | None, /) -> None:
    """Caps the threads that work on a large copy. None restores the default."""
    _native.set_max_threads(_thread_cap(count, "count"))


def copy_into(
    target: Tensor,
    source: object,
    /,
    *,
    saturate: bool = False,
    ties_away: bool = False,
    scale: object = None,
    bias: object = None,
    axis: int | None = None,
    max_threads: int | None = None,
) -> None:
    scales, biases = _scales_and_biases(scale, bias, axis)
    # Python's integers must fit the target's type only if they go there as they are.
    is_changed = saturate or scales or biases or target.is_quantized
    values = _convert.values_of(source, DType("float64") if is_changed else target.dtype)
    flags = _native.COPY_SATURATE if saturate else 0
    flags |= _native.COPY_TIES_AWAY if ties_away else 0
    _native.copy(
        target,
        values,
        flags,
        _thread_cap(max_threads, "max_threads"),
        scales,
        biases,
        0 if axis is None else _parameters.checked_axis(axis, target.ndim),
    )


def convert(
    source: Tensor,
    dtype: DTypeLike,
    quantization: Quantization | None,
    **options: Unpack[CopyOptions],
) -> Tensor:
    """A dense copy that is otherwise described like the source."""
    if source.dtype == "string" and quantization is None:
        # Only a clone finds the room that a view needs. The copy below checks the options.
        target = source.astype(dtype)
    else:
        description = description_of(source)
        description.update({"quantization": quantization, "sparsity": None})
        target = _making.allocate(False, source.shape, dtype, **description)
    copy_into(target, source, **options)
    return target


def duplicate(source: Tensor, shared: bool, readonly: bool) -> Tensor:
    """A copy with all of the source's description."""
    flags = memory_flags(shared=shared, readonly=readonly)
    if not source.has_data:
        return _making.dataless(source.shape, source.dtype, **description_of(source))
    if (capacity := _making.capacity_for_copy(source)) and not readonly:
        target = _making.allocate(
            False,
            source.shape,
            "string",
            shared=shared,
            capacity=capacity,
            **description_of(source),
        )
        copy_into(target, source)
        return target
    if not source.is_sparse:
        return _native.clone(source, 0, flags)
    stored = _native.clone(source.raw_view(), 0, flags).storage
    return _making.make(source.shape, source.dtype, stored, **description_of(source))


def _scales_and_biases(scale: object, bias: object, axis: int | None) -> tuple[bytes, bytes]:
    """As float64, with no bytes for one that is not given. One number serves every position."""
    given = {
        what: array("d", _convert.array(values, "float64").tobytes())
        for what, values in (("scale", scale), ("bias", bias))
        if values is not None
    }
    count = max(map(len, given.values()), default=0)
    if count > 1 and axis is None:
        raise ValueError("more than one scale or bias needs an axis")
    for what, values in given.items():
        if len(values) not in (1, count) or not values:
            raise ValueError(f"{what} has {len(values)} values; it needs one, or one per position")
    packed = {what: (values * (count // len(values))).tobytes() for what, values in given.items()}
    return packed.get("scale", b""), packed.get("bias", b"")


def _thread_cap(count: int | None, what: str) -> int:
    if count is not None and unsigned(count, what) == 0:  # The library would take it for no cap.
        raise ValueError(f"{what} must be at least 1, or None")
    return min(count or 0, _MOST_THREADS)
