"""Checks the lists of numbers and the axes that descriptions and copies take."""

from __future__ import annotations

import operator
from array import array
from typing import SupportsIndex

from . import _convert, _native
from ._dtype import DType, kind_of


def floats(values: object) -> array[float]:
    return array("f", _convert.array(values, "float32").tobytes())


def doubles(values: object) -> array[float]:
    return array("d", _convert.array(values, "float64").tobytes())


def axis_of(axis: SupportsIndex, rank: int) -> int:
    """A negative axis counts from the end. A tensor of rank 0 has only the default."""
    number, count = operator.index(axis), max(rank, 1)
    if not -count <= number < count:
        raise ValueError(f"axis {number} is out of range for a tensor with {rank} axes")
    return number % count


def integers(source: object, code: str, what: str) -> array[int]:
    values, bits = _convert.values_of(source, None), 8 * array(code).itemsize
    if values.size:
        if kind_of(values.dtype) not in ("int", "uint"):
            raise TypeError(f"{what} takes integers, not {values.dtype}")
        wide_type = DType(f"{kind_of(values.dtype)}64")
        low, high, _ = _native.value_range(values, wide_type.code)
        if low < -(2 ** (bits - 1)) or high >= 2 ** (bits - 1):
            raise ValueError(f"{what} has a value beyond {bits} bits")
    return array(code, values.astype(f"int{bits}").tobytes())
