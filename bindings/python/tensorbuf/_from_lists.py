"""Tensors from Python's numbers, strings and nested lists, without NumPy."""

from __future__ import annotations

import array
import contextlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from . import _joining, _native, _nulls
from ._dtype import DType, kind_of
from ._lists import WIDE_CODES, to_values, widest
from ._storage import Storage, tensor_over

if TYPE_CHECKING:
    from ._tensor import Tensor

# Reads an array that a list holds.
ValuesOf: TypeAlias = "Callable[[object, DType | None], Tensor]"

_MAX_RANK = 64


def from_list(value: object, target: DType | None, values_of: ValuesOf) -> Tensor:
    """A new tensor for a value or nested lists that are bound for `target`.

    Arrays of one type and shape keep that type. Anything else gets a wide one.
    """
    shape, numbers = _flatten(value)
    if numbers and _is_array(numbers[0]):
        return _stack(shape, numbers, target, values_of)
    if (target == "string" and not numbers) or any(isinstance(n, str | bytes) for n in numbers[:1]):
        return from_strings(shape, numbers)
    if target is not None and _is_integer(target):
        numbers = _as_integers(numbers, target)
    dtype = _common_type(numbers, target)
    if dtype == "complex128":
        numbers = [part for number in numbers for part in (number.real, number.imag)]
    return _packed(numbers, shape, dtype)


def stack_if_plain(value: object, target: DType | None, values_of: ValuesOf) -> Tensor | None:
    """The short way for a list of NumPy's arrays of one type and shape, with no range to check."""
    if (
        not isinstance(value, list | tuple)
        or not value
        or not (own := _joining.plain_type(value[0]))
    ):
        return None
    kind, dtype, shape = type(value[0]), value[0].dtype, value[0].shape
    if _narrows(own, target) or not all(
        type(each) is kind and each.dtype is dtype and each.shape == shape for each in value
    ):
        return None
    return _joining.join(
        value, lambda each: values_of(each, None), _native.CONCATENATE_STACK, dtype=target
    )


def from_strings(shape: Sequence[int], strings: list[Any]) -> Tensor:
    """Text becomes UTF-8. There must be a string for each element."""
    for found in set(map(type, strings)):
        if not issubclass(found, str | bytes):
            raise TypeError(f"cannot make a string tensor from {found.__name__}")
    encoded = [string.encode() if isinstance(string, str) else string for string in strings]
    return _native.new_strings(shape, encoded)


def _packed(numbers: list[Any], shape: list[int], dtype: str) -> Tensor:
    return tensor_over(Storage.wrap(array.array(WIDE_CODES[dtype], numbers)), shape, dtype)


def _is_array(item: object) -> bool:
    return hasattr(item, "dtype") and hasattr(item, "shape") and hasattr(item, "tolist")


def _are_like_arrays(items: list[Any]) -> bool:
    if not items or not all(map(_is_array, items)):
        return False
    forms = {(item.dtype, item.shape, getattr(item, "is_quantized", False)) for item in items}
    return len({(str(dtype), *rest) for dtype, *rest in forms}) == 1


def _stack(
    shape: list[int], arrays: list[Any], target: DType | None, values_of: ValuesOf
) -> Tensor:
    stacked = None
    # Arrays of objects, and those that refuse DLPack, still give lists.
    if getattr(arrays[0].dtype, "kind", None) != "O":
        with contextlib.suppress(BufferError):
            stacked = _stack_in_own_type(arrays, target, values_of)
    if stacked is None:
        stacked = from_list([values.tolist() for values in arrays], target, values_of)
    return stacked.reshape((*shape, *arrays[0].shape))


def _stack_in_own_type(
    arrays: list[Any], target: DType | None, values_of: ValuesOf
) -> Tensor | None:
    first = values_of(arrays[0], None)
    is_encoded = first.is_quantized or first.dtype.block_length > 1
    if first.size == 0 and not is_encoded:  # Its lists could be beyond counting.
        return _native.empty(0, target or first.dtype)
    if is_encoded:
        return from_list([values.tolist() for values in arrays], target, values_of)
    parts = [first, *(values_of(source, None) for source in arrays[1:])]
    if any(part.dtype != first.dtype for part in parts):  # as when a missing integer becomes NaN
        return None
    stacked = _joining.join(parts, lambda part: cast("Tensor", part), _native.CONCATENATE_STACK)
    if target and _narrows(first.dtype, target):
        low, high, _ = _native.value_range(stacked, widest(first.dtype).code)
        _check_range([int(low), int(high)], target)
    return stacked


def _narrows(source: DType, target: DType | None) -> bool:
    return target is not None and target != source and _is_integer(target) and _is_integer(source)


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
    converted = iter(to_values(_packed(floats, [len(floats)], "float64").astype(dtype)))
    return [next(converted) if isinstance(number, float) else number for number in numbers]


def _check_range(integers: list[int], dtype: DType) -> None:
    low = 0 if kind_of(dtype) == "uint" else -(2 ** (dtype.bits - 1))
    for number in integers:
        if not low <= number < low + 2**dtype.bits:
            raise OverflowError(f"{number} is out of range for {dtype}")
