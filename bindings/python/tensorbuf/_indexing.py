"""NumPy's basic indexing and broadcasting assignment, as views."""

from __future__ import annotations

import operator
from types import EllipsisType
from typing import TYPE_CHECKING, SupportsIndex, TypeAlias

from . import _native, _quantization
from ._dtype import DType, kind_of

if TYPE_CHECKING:
    from ._tensor import Tensor

_Item: TypeAlias = SupportsIndex | slice | EllipsisType | None
Key: TypeAlias = _Item | tuple[_Item, ...]


def view(tensor: Tensor, key: Key) -> Tensor:
    """What `key` picks from the tensor, always as a new object."""
    shape = tensor.shape
    axis = 0
    positions: list[tuple[int, int]] = []
    runs: list[tuple[int, range]] = []
    new_shape: list[int] = []
    for item in _spell_out(key, len(shape)):
        if item is None:
            new_shape.append(1)
            continue
        if isinstance(item, slice):
            run = range(shape[axis])[item]
            if run != range(shape[axis]):
                runs.append((axis - len(positions), run))
            new_shape.append(len(run))
        else:
            positions.append((axis - len(positions), _position(item, axis, shape[axis])))
        axis += 1

    # Positions go first, so that a packed tensor's steps stay contiguous if its result is.
    result = tensor
    for axis, position in positions:
        result = _native.index(result, axis, position)
    for axis, run in runs:
        start, step = (run.start if run else 0), (run.step if len(run) > 1 else 1)
        result = _native.slice(result, axis, start, len(run), step)
    if len(new_shape) != len(shape) - len(positions):
        return _native.reshape(result, new_shape)
    return tensor.retain(tensor.handle) if result is tensor else result


def stretch(source: Tensor, shape: tuple[int, ...]) -> Tensor:
    """`source` in the shape of an assignment's target."""
    if source.is_sparse and source.shape != shape:
        source = source.to_dense()
    while source.ndim > len(shape) and source.shape[0] == 1:
        source = source[0]
    if source.shape == shape:
        return source
    if quantization := source.quantization:
        integers = stretch(source.raw_view(), shape)
        return integers.with_quantization(
            _quantization.broadcast(quantization, source.shape, shape)
        )
    # A view cannot repeat these.
    if source.dtype.block_length > 1:
        source = source.dequantize()
    elif 0 < source.dtype.bits < 8:
        source = source.astype("float32" if kind_of(source.dtype) == "float" else "int8")
    return source.broadcast_to(shape)


def _spell_out(key: Key, rank: int) -> list[SupportsIndex | slice | None]:
    """The key's items, with whole slices for its ellipsis and for the axes that it leaves out."""
    items = key if isinstance(key, tuple) else (key,)
    plain = [item for item in items if not isinstance(item, EllipsisType)]
    if len(items) - len(plain) > 1:
        raise IndexError("an index can have only one ellipsis")
    indexed = sum(item is not None for item in plain)
    if indexed > rank:
        raise IndexError(f"too many indices: {indexed} for a tensor with {rank} axes")
    gap = next((at for at, item in enumerate(items) if item is Ellipsis), len(items))
    plain[gap:gap] = [slice(None)] * (rank - indexed)
    return plain


def _position(item: SupportsIndex, axis: int, size: int) -> int:
    is_mask = isinstance(item, bool) or (hasattr(item, "dtype") and DType("bool") == item.dtype)
    if is_mask or not hasattr(item, "__index__") or getattr(item, "ndim", 0) != 0:
        raise IndexError(
            f"only integers, slices, ... and None can index a tensor, not {type(item).__name__}; "
            "for the indexing that copies, use numpy()"
        )
    position = operator.index(item)
    if not -size <= position < size:
        raise IndexError(f"index {position} is out of bounds for axis {axis} with size {size}")
    return position % size
