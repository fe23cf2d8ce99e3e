"""Pickling tensors. Old pickles name `rebuild`, so its place and parameters may not change."""

from __future__ import annotations

import copyreg
import operator
from typing import TYPE_CHECKING, Any

from . import _native
from ._storage import Storage, pickle_payload

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike

    from ._tensor import Tensor

# Lets `empty` and `zeros` be sent to a worker by name, like any function. The type is this
# extension's own.
copyreg.pickle(type(_native.empty), operator.attrgetter("__name__"))


def reduce(tensor: Tensor, protocol: int) -> tuple[Any, ...]:
    """With protocol 5, elements that leave no gaps go as they lie, in any order of axes."""
    strides = tensor.strides
    order = sorted(range(tensor.ndim), key=lambda axis: -strides[axis])
    dense = tensor if tensor.is_contiguous else tensor.transpose(order)
    if not dense.is_contiguous:
        dense = tensor.copy()
        strides = dense.strides
    data = pickle_payload(dense.storage[dense.offset : dense.offset + dense.nbytes], protocol)
    return rebuild, (data, tensor.dtype.name, tensor.shape, strides, tensor.name, tensor.readonly)


def rebuild(
    data: BytesLike,
    dtype: str,
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    name: str,
    readonly: bool,
) -> Tensor:
    tensor = _native.tensor_over_storage(Storage.wrap(data), shape, dtype, strides, 0, name)
    return tensor.as_readonly() if readonly else tensor
