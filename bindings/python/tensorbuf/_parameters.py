"""Checks the lists of numbers and the axes that descriptions and copies take."""

from __future__ import annotations

import operator
from array import array
from typing import TYPE_CHECKING, SupportsIndex

from . import _native
from ._dtype import DType, kind_of

if TYPE_CHECKING:
    from ._tensor import Tensor


def checked_axis(axis: SupportsIndex, rank: int) -> int:
    """Also where the library would ignore it. A tensor of rank 0 has only the default."""
    number, count = operator.index(axis), max(rank, 1)
    if not -count <= number < count:
        raise ValueError(f"axis {number} is out of range for a tensor with {rank} axes")
    return number


def integers(values: Tensor, code: str, what: str) -> array[int]:
    bits = 8 * array(code).itemsize
    if values.size:
        if kind_of(values.dtype) not in ("int", "uint"):
            raise TypeError(f"{what} takes integers, not {values.dtype}")
        wide_type = DType(f"{kind_of(values.dtype)}64")
        low, high, _ = _native.value_range(values, wide_type.code)
        if low < -(2 ** (bits - 1)) or high >= 2 ** (bits - 1):
            raise ValueError(f"{what} has a value beyond {bits} bits")
    return array(code, values.astype(f"int{bits}").tobytes())
