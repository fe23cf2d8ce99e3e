"""Sparsity: which of a tensor's elements are stored.

Its arrays are copies, in the `array` module's form, which NumPy takes with no further copy.
"""

from __future__ import annotations

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, final

from ._convert import values_of
from ._native import SPARSE_LEVEL_CSR, SPARSE_LEVEL_DENSE
from ._parameters import integers


@final
@dataclass(init=False)
class SparseLevel:
    """One step of the walk to the stored values: dense, or CSR if it has `segments`."""

    dense_size: int
    segments: array[int] | None
    indices: array[int] | None

    def __init__(
        self, dense_size: int = 0, *, segments: object = None, indices: object = None
    ) -> None:
        """A CSR level needs a `dense_size` only if it walks a block."""
        if (segments is None) != (indices is None):
            raise TypeError("segments and indices go together")
        self.dense_size = _int32s(dense_size, "dense_size")[0]
        self.segments = None if segments is None else _int32s(segments, "segments")
        self.indices = None if indices is None else _int32s(indices, "indices")


@final
@dataclass(init=False)
class Sparsity:
    """Which elements are stored, in TensorFlow Lite's form."""

    levels: tuple[SparseLevel, ...]
    traversal_order: tuple[int, ...]
    block_map: tuple[int, ...]

    def __init__(
        self,
        levels: Sequence[SparseLevel],
        traversal_order: Sequence[int] | None = None,
        block_map: Sequence[int] = (),
    ) -> None:
        """By default the levels walk the axes in order, and there are no blocks."""
        self.levels = tuple(levels)
        if not all(isinstance(level, SparseLevel) for level in self.levels):
            raise TypeError("each of levels must be a SparseLevel")
        order = range(len(self.levels)) if traversal_order is None else traversal_order
        self.traversal_order = tuple(_int32s(order, "traversal_order"))
        self.block_map = tuple(_int32s(block_map, "block_map"))


# The extension takes and gives the fields of the C structs, with bytes for each array.


def sparsity_fields(sparsity: Sparsity) -> tuple[Any, ...]:
    if not isinstance(sparsity, Sparsity):
        raise TypeError(f"sparsity must be a Sparsity, not {type(sparsity).__name__}")
    if len(sparsity.traversal_order) != len(sparsity.levels):
        raise ValueError("traversal_order and levels differ in length")
    levels = tuple(
        (
            SPARSE_LEVEL_DENSE if level.segments is None else SPARSE_LEVEL_CSR,
            level.dense_size,
            _packed(level.segments),
            _packed(level.indices),
        )
        for level in sparsity.levels
    )
    return _packed(sparsity.traversal_order), _packed(sparsity.block_map), levels


def sparsity_from(
    traversal_order: bytes, block_map: bytes, fields: list[tuple[int, int, bytes, bytes]]
) -> Sparsity:
    levels = [
        SparseLevel(size, segments=array("i", segments), indices=array("i", indices))
        if form == SPARSE_LEVEL_CSR
        else SparseLevel(size)
        for form, size, segments, indices in fields
    ]
    return Sparsity(levels, array("i", traversal_order), array("i", block_map))


def _packed(numbers: Sequence[int] | None) -> bytes:
    return array("i", numbers or ()).tobytes()


def _int32s(source: object, what: str) -> array[int]:
    return integers(values_of(source, None), "i", what)
