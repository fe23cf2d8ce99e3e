"""Joining a list of arrays in one call, with no Python object for each of NumPy's."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from . import _native
from ._dtype import DType

if TYPE_CHECKING:
    from ._tensor import Tensor

# NumPy takes microseconds to name a dtype.
dtype_of_numpy = functools.cache(DType)


def plain_type(array: Any) -> DType | None:  # noqa: ANN401
    """The type of a NumPy array whose buffer holds numbers just as a tensor does."""
    is_array = type(array) is getattr(sys.modules.get("numpy"), "ndarray", None)
    is_plain = is_array and array.dtype.char in "?bBhHiIlLqQefdFD" and array.dtype.isnative
    return dtype_of_numpy(array.dtype) if is_plain else None


def join(
    parts: Sequence[object],
    convert: Callable[[object], Tensor],
    flags: int,
    axis: int = 0,
    padding: Tensor | None = None,
    dtype: DType | None = None,
    out: Tensor | None = None,
) -> Tensor:
    usual = plain_type(parts[0]) if parts else None
    sample = (parts[0], usual.code) if usual else (None, 0)
    code = dtype.code if dtype else 0
    made: Tensor = _native.concatenate(
        tuple(parts), *sample, convert, axis, padding, code, out, flags
    )
    return made if out is None else out
