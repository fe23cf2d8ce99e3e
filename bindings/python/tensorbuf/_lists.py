"""Tensors to and from Python's numbers, strings and lists, without NumPy."""

from __future__ import annotations

import array
import contextlib
import itertools
import math
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from . import _convert, _making, _native, _nulls
from ._dtype import DType, kind_of
from ._storage import Storage

if TYPE_CHECKING:
    from ._tensor import Tensor

_MAX_RANK = 64
_FREE_OBJECTS = 2**24
_OBJECTS_PER_BYTE = 64
_LARGE_ROW = 32
_PREVIEW_COUNT = 8
_MOST_VALUES_FOR_A_PREVIEW = 2**16
_STRING_PREVIEW_LENGTH = 32
# The `array` module's codes for the widest type of each kind.
_WIDE_CODES = {"bool": "B", "int64": "q", "uint64": "Q", "float64": "d", "complex128": "d"}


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
    numbers = array.array(_WIDE_CODES[wide], tensor.astype(wide).tobytes()).tolist()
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
    return DType(next(wide for wide in _WIDE_CODES if kind_of(wide) == kind_of(dtype)))


def from_list(value: object, target: DType | None) -> Tensor:
    """A new tensor for a value or nested lists that are bound for `target`.

    Arrays of one type and shape keep that type. Anything else gets a wide one.
    """
    shape, numbers = _flatten(value)
    if numbers and _is_array(numbers[0]):
        return _stack(shape, numbers, target)
    if (target == "string" and not numbers) or any(isinstance(n, str | bytes) for n in numbers[:1]):
        return from_strings(shape, numbers)
    if target is not None and _is_integer(target):
        numbers = _as_integers(numbers, target)
    dtype = _common_type(numbers, target)
    if dtype == "complex128":
        numbers = [part for number in numbers for part in (number.real, number.imag)]
    storage = Storage.wrap(array.array(_WIDE_CODES[dtype], numbers))
    return _making.make(shape, dtype, storage)


def from_strings(shape: Sequence[int], strings: list[Any]) -> Tensor:
    """Text becomes UTF-8. There must be a string for each element."""
    for found in set(map(type, strings)):
        if not issubclass(found, str | bytes):
            raise TypeError(f"cannot make a string tensor from {found.__name__}")
    encoded = [string.encode() if isinstance(string, str) else string for string in strings]
    return _native.new_strings(shape, encoded)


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
            tensor = _native.slice(tensor, axis, 0, min(count, tensor.shape[axis]), 1)
    if tensor.size > _MOST_VALUES_FOR_A_PREVIEW:
        raise ValueError("too many values would have to be converted")
    return tensor


def _is_array(item: object) -> bool:
    return hasattr(item, "dtype") and hasattr(item, "shape") and hasattr(item, "tolist")


def _are_like_arrays(items: list[Any]) -> bool:
    if not items or not all(map(_is_array, items)):
        return False
    forms = {(item.dtype, item.shape, getattr(item, "is_quantized", False)) for item in items}
    return len({(str(dtype), *rest) for dtype, *rest in forms}) == 1


def _stack(shape: list[int], arrays: list[Any], target: DType | None) -> Tensor:
    stacked = None
    # Arrays of objects, and those that refuse DLPack, still give lists.
    if getattr(arrays[0].dtype, "kind", None) != "O":
        with contextlib.suppress(BufferError):
            stacked = _stack_in_own_type(arrays, target)
    if stacked is None:
        stacked = from_list([values.tolist() for values in arrays], target)
    return stacked.reshape((*shape, *arrays[0].shape))


def _stack_in_own_type(arrays: list[Any], target: DType | None) -> Tensor | None:
    first = _convert.values_of(arrays[0], None)
    is_encoded = first.is_quantized or first.dtype.block_length > 1
    if first.size == 0 and not is_encoded:  # Its lists could be beyond counting.
        return _native.empty(0, target or first.dtype)
    # Strings and packed types cannot be written row by row, and small rows would be slow.
    if first.size < _LARGE_ROW or first.dtype.bits < 8 or is_encoded:
        lists = [values.tolist() for values in arrays]
        if target is not None or is_encoded:
            return from_list(lists, target)
        return from_list(lists, first.dtype).astype(first.dtype)
    stacked = _native.empty((len(arrays), *first.shape), first.dtype)
    for row, source in zip(stacked, arrays, strict=True):
        values = _convert.values_of(source, None)
        if values.dtype != first.dtype:  # as when a missing integer becomes NaN
            return None
        if target and target != first.dtype and _is_integer(target) and _is_integer(first.dtype):
            low, high, _ = _native.value_range(values, widest(first.dtype).code)
            _check_range([int(low), int(high)], target)
        row.copy_from(values)
    return stacked


def _is_integer(dtype: DType) -> bool:
    return kind_of(dtype) in ("int", "uint")


def _flatten(value: object) -> tuple[list[int], list[Any]]:
    """The lists' shape, and what they hold: Python's values, or arrays of one type and shape."""
    shape: list[int] = []
    level: list[Any] = [value]
    while len(shape) <= _MAX_RANK:
        if any(map(_nulls.is_columnar, set(map(type, level)))):
            for item in level:
                _nulls.refuse(item)
        if _are_like_arrays(level):
            return shape, level
        level = [item.tolist() if hasattr(item, "tolist") else item for item in level]
        sizes = {len(item) if isinstance(item, list | tuple | range) else -1 for item in level}
        if len(sizes) > 1:
            raise ValueError(f"the lists differ in length or depth at axis {len(shape)}")
        if sizes <= {-1}:
            return shape, level
        shape.extend(sizes)
        level = [item for row in level for item in row]
    raise ValueError(f"the lists are nested more than {_MAX_RANK} deep")


def _common_type(numbers: list[Any], target: DType | None) -> str:
    types = set(map(type, numbers))
    for found in types:
        if not issubclass(found, int | float | complex):
            raise TypeError(f"cannot make a tensor from {found.__name__}")
    integers = [number for number in numbers if isinstance(number, int)]
    if any(issubclass(found, complex) for found in types):
        return "complex128"
    if len(integers) < len(numbers) or not numbers:
        return "float64"
    if types == {bool}:
        return "bool"
    if min(integers) >= -(2**63) and max(integers) < 2**63:
        return "int64"
    if min(integers) >= 0 and max(integers) < 2**64:
        return "uint64"
    if target is None:
        raise OverflowError("no integer type holds these values; name a floating-point dtype")
    return "float64"


def _as_integers(numbers: list[Any], dtype: DType) -> list[Any]:
    """Converts the floats that stand among integers, which float64 would round."""
    integers = [number for number in numbers if isinstance(number, int)]
    _check_range(integers, dtype)
    floats = [number for number in numbers if isinstance(number, float)]
    if not integers or not floats:
        return numbers
    converted = iter(to_values(from_list(floats, None).astype(dtype)))
    return [next(converted) if isinstance(number, float) else number for number in numbers]


def _check_range(integers: list[int], dtype: DType) -> None:
    low = 0 if kind_of(dtype) == "uint" else -(2 ** (dtype.bits - 1))
    for number in integers:
        if not low <= number < low + 2**dtype.bits:
            raise OverflowError(f"{number} is out of range for {dtype}")
