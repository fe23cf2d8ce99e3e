"""Pickling tensors. Old pickles name the `rebuild` functions, so those may only gain parameters."""

from __future__ import annotations

import copyreg
import operator
from typing import TYPE_CHECKING, Any

from . import _from_lists, _lists, _making, _native
from ._storage import Storage, pickle_payload

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike

    from ._making import Description
    from ._tensor import Tensor

# Lets `empty` and `zeros` be sent to a worker by name, like any function. The type is this
# extension's own.
copyreg.pickle(type(_native.empty), operator.attrgetter("__name__"))


def reduce(tensor: Tensor, protocol: int) -> tuple[Any, ...]:
    """With protocol 5, elements that leave no gaps go as they lie, in any order of axes."""
    if not tensor.has_data:
        return rebuild_dataless, _facts(tensor)
    if tensor.dtype == "string":
        capacity = _making.capacity_for_copy(tensor)
        return rebuild_strings, (_lists.to_values(tensor), capacity, *_facts(tensor))
    strides, stored = tensor.strides, tensor.raw_view()
    if not stored.is_contiguous:
        stored = stored.transpose(sorted(range(tensor.ndim), key=lambda axis: -strides[axis]))
    if not stored.is_contiguous:
        stored = tensor.raw_view().copy()
        strides = stored.strides
    data = pickle_payload(stored.storage[stored.offset : stored.offset + stored.nbytes], protocol)
    return reduce_over(data, tensor, strides, 0)


def reduce_over(
    data: object, tensor: Tensor, strides: tuple[int, ...], offset: int
) -> tuple[Any, ...]:
    """The tensor's description, over whatever `data` unpickles as."""
    return rebuild, (data, None if tensor.is_sparse else strides, offset, *_facts(tensor))


def rebuild(
    data: BytesLike,
    strides: tuple[int, ...] | None,
    offset: int,
    shape: tuple[int, ...],
    dtype: str,
    description: Description,
    readonly: bool,
) -> Tensor:
    storage = data if isinstance(data, Storage) else Storage.wrap(data)
    tensor = _making.make(shape, dtype, storage, offset, strides, **description)
    return tensor.as_readonly() if readonly else tensor


def rebuild_strings(
    strings: list[bytes],
    capacity: int,
    shape: tuple[int, ...],
    dtype: str,
    description: Description,
    readonly: bool,
) -> Tensor:
    capacity = max(capacity, sum(map(len, strings)))
    tensor = _making.allocate(False, shape, dtype, capacity=capacity, **description)
    tensor.copy_from(_from_lists.from_strings((len(strings),), strings).reshape(shape))
    return tensor.as_readonly() if readonly else tensor


def rebuild_dataless(
    shape: tuple[int, ...], dtype: str, description: Description, readonly: bool
) -> Tensor:
    tensor = _making.dataless(shape, dtype, **description)
    return tensor.as_readonly() if readonly else tensor


def _facts(tensor: Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.dtype.name, _making.description_of(tensor), tensor.readonly
