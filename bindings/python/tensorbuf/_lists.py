"""Tensors as Python's numbers, strings and lists, without NumPy."""

from __future__ import annotations

import array
import contextlib
import itertools
import math
import operator
from typing import TYPE_CHECKING, Any

from . import _native
from ._dtype import DType, kind_of

if TYPE_CHECKING:
    from ._tensor import Tensor

_FREE_OBJECTS = 2**24
_OBJECTS_PER_BYTE = 64
_PREVIEW_COUNT = 8
_MOST_VALUES_FOR_A_PREVIEW = 2**16
_STRING_PREVIEW_LENGTH = 32
# The `array` module's codes for the widest type of each kind.
WIDE_CODES = {"bool": "B", "int64": "q", "uint64": "Q", "float64": "d", "complex128": "d"}


def to_list(tensor: Tensor) -> Any:  # noqa: ANN401
    """Nested lists of Python numbers or bytes; one value for rank 0."""
    shape = tensor.shape
    _check_proportion(tensor, sum(itertools.accumulate(shape, operator.mul)))
    items: list[Any] = to_values(tensor)
    for axis in reversed(range(len(shape))):
        size = shape[axis]
        items = [items[row * size : (row + 1) * size] for row in range(math.prod(shape[:axis]))]
    return items[0]


def to_values(tensor: Tensor) -> list[Any]:
    """The values in row-major order."""
    _check_proportion(tensor, tensor.size)
    if tensor.dtype == "string":
        return _native.strings(tensor)
    wide = DType("float64") if tensor.is_quantized else widest(tensor.dtype)
    numbers = array.array(WIDE_CODES[wide], tensor.astype(wide).tobytes()).tolist()
    if wide == "complex128":
        return list(map(complex, numbers[::2], numbers[1::2]))
    return list(map(bool, numbers)) if wide == "bool" else numbers


def preview(tensor: Tensor) -> str:
    """The first few values in row-major order. Raises ValueError rather than wait or toil."""
    if tensor.raw_view().address is None:
        raise ValueError("the bytes are not at hand")
    values = map(format_value, to_values(_head(tensor))[:_PREVIEW_COUNT])
    return ", ".join(values) + (", ..." if tensor.size > _PREVIEW_COUNT else "")


def format_value(value: complex | bytes) -> str:
    if isinstance(value, bytes):
        rest = "..." if len(value) > _STRING_PREVIEW_LENGTH else ""
        return f"{value[:_STRING_PREVIEW_LENGTH]!r}{rest}"
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def widest(dtype: DType) -> DType:
    """The type of the same kind that holds all values of the others."""
    return DType(next(wide for wide in WIDE_CODES if kind_of(DType(wide)) == kind_of(dtype)))


def _check_proportion(tensor: Tensor, objects: int) -> None:
    """An empty, broadcast or sparse tensor may stand for far more than it stores."""
    if not tensor.has_data:
        raise ValueError("the tensor is dataless: allocate() it")
    if objects <= _FREE_OBJECTS:
        return
    stored = tensor.storage.nbytes if tensor.size else 0
    if objects > _OBJECTS_PER_BYTE * stored:
        raise MemoryError(
            f"shape {tensor.shape} needs {objects} Python objects for {stored} stored bytes; "
            f"the limit is {_FREE_OBJECTS}, or {_OBJECTS_PER_BYTE} for each byte"
        )


def _head(tensor: Tensor) -> Tensor:
    """A small tensor that starts with the same values."""
    if not (tensor.is_quantized or tensor.is_sparse or tensor.dtype == "string"):
        count = min(tensor.size, max(_PREVIEW_COUNT, tensor.dtype.block_length))
        head = _native.empty(count, tensor.dtype)
        head.write(_native.read(tensor, head.nbytes))
        return head
    with contextlib.suppress(ValueError):  # Not all of these can be cut everywhere.
        for axis in range(tensor.ndim if tensor.size else 0):
            count = math.ceil(_PREVIEW_COUNT / math.prod(tensor.shape[axis + 1 :]))
            tensor = tensor[(slice(None),) * axis + (slice(count),)]
    if tensor.size > _MOST_VALUES_FOR_A_PREVIEW:
        raise ValueError("too many values would have to be converted")
    return tensor
