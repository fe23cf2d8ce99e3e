"""Making tensors with every part of a description, and reading those parts back."""

from __future__ import annotations

import functools
from array import array
from collections.abc import Sequence, Sized
from types import EllipsisType
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, TypedDict

from . import _native, _quantization, _sparsity
from ._allocator import Allocator
from ._dtype import DTypeLike
from ._resource import memory_flags, unsigned

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._arena import Arena
    from ._quantization import Quantization
    from ._sparsity import Sparsity
    from ._storage import Storage
    from ._tensor import Tensor

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]
PartialShape: TypeAlias = Sequence[SupportsIndex | None] | EllipsisType

ALLOCATION_NONE = 0
_OFFSET_SIZE = 8
TENSOR_VARIABLE = 0x1000
_TENSOR_UNKNOWN_RANK = 0x2000
_TENSOR_DATALESS = 0x4000


class Description(TypedDict, total=False):
    """The keywords that describe a tensor beyond its shape and type."""

    name: str
    signature: PartialShape | None
    variable: bool
    quantization: Quantization | None
    sparsity: Sparsity | None


def make(
    shape: Shape,
    dtype: DTypeLike,
    source: Allocator | Storage | Arena | None = None,
    position: int = 0,
    strides: Shape | None = None,
    flags: int = 0,
    alignment: int = 0,
    capacity: int = 0,
    /,
    *,
    name: str = "",
    signature: PartialShape | None = None,
    variable: bool = False,
    quantization: Quantization | None = None,
    sparsity: Sparsity | None = None,
) -> Tensor:
    """`position` is a byte offset in a storage, or the index of an arena's request."""
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}")
    flags |= TENSOR_VARIABLE if variable else 0
    flags |= _TENSOR_UNKNOWN_RANK if signature is ... else 0
    dims: Any = shape if isinstance(shape, Sized) else (shape,)
    parts = (
        strides,
        None if signature is None else _known_dims(signature),
        None if quantization is None else _quantization.quantization_fields(quantization, dims),
        None if sparsity is None else _sparsity.sparsity_fields(sparsity),
    )
    sizes = unsigned(alignment, "alignment"), unsigned(capacity, "capacity")
    return _native.new_tensor(shape, dtype, name, flags, source, position, *sizes, parts)


def allocate(
    zeroed: bool,
    /,
    shape: Shape,
    dtype: DTypeLike,
    *,
    allocator: Allocator | None = None,
    alignment: int = 0,
    shared: bool = False,
    capacity: int = 0,
    **description: Unpack[Description],
) -> Tensor:
    """`zeros` and `empty`, for the keywords that the extension does not handle itself."""
    if allocator is not None and not isinstance(allocator, Allocator):
        raise TypeError(f"allocator must be an Allocator, not {type(allocator).__name__}")
    flags = memory_flags(zeroed=zeroed, shared=shared)
    return make(shape, dtype, allocator, 0, None, flags, alignment, capacity, **description)


def dataless(shape: Shape, dtype: DTypeLike, **description: Unpack[Description]) -> Tensor:
    """A description with no bytes. Its `allocate` gives a tensor that has them."""
    return make(shape, dtype, None, 0, None, _TENSOR_DATALESS, **description)


def shapes_are_compatible(first: PartialShape, second: PartialShape, /) -> bool:
    """Whether some shape fits both. -1 or None is an unknown dim, and `...` an unknown rank."""
    return _native.shapes_are_compatible(_known_dims(first), _known_dims(second))


def description_of(tensor: Tensor) -> Description:
    """The keywords that would describe the tensor again, but for those at their defaults."""
    description = description_from(
        *_native.tensor_attributes(tensor, quantization=True, sparsity=True)
    )
    if name := tensor.name:
        description["name"] = name
    return description


def capacity_for_copy(tensor: Tensor) -> int:
    """A string tensor's room, or 0 for a view that leaves out or repeats strings."""
    capacity = tensor.capacity or 0
    is_whole = capacity and tensor.storage.nbytes == _OFFSET_SIZE * (tensor.size + 1) + capacity
    return capacity if is_whole and (tensor.is_contiguous or 0 not in tensor.strides) else 0


def description_from(
    flags: int,
    signature: bytes | None,
    quantization: tuple[Any, ...] | None,
    sparsity: tuple[Any, ...] | None,
) -> Description:
    description: Description = {}
    if partial_shape := signature_from(flags, signature):
        description["signature"] = partial_shape
    if flags & TENSOR_VARIABLE:
        description["variable"] = True
    if quantization is not None:
        description["quantization"] = _quantization.quantization_from(*quantization)
    if sparsity is not None:
        description["sparsity"] = _sparsity.sparsity_from(*sparsity)
    return description


def signature_from(flags: int, dims: bytes | None) -> tuple[int, ...] | EllipsisType | None:
    if flags & _TENSOR_UNKNOWN_RANK:
        return ...
    return None if dims is None else tuple(array("q", dims))


def _known_dims(shape: PartialShape) -> list[SupportsIndex] | None:
    return None if shape is ... else [-1 if dim is None else dim for dim in shape]


_native.register_makers(functools.partial(allocate, False), functools.partial(allocate, True))
