"""Quantization and Sparsity: what a tensor's stored numbers stand for.

Their arrays are copies, in the `array` module's form, which NumPy takes with no further copy.
"""

from __future__ import annotations

import operator
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, final

from . import _convert, _native
from ._dtype import DType, kind_of
from ._resource import unsigned

_LEVEL_DENSE, _LEVEL_CSR = 0, 1


@final
@dataclass(init=False)
class Quantization:
    """Integers stand for `scale * (integer - zero_point)`.

    One scale serves a whole tensor; several serve the positions along `axis`; or with a
    `block_size`, each serves that many neighbours along `axis`, and they are in row-major order.
    """

    scales: array[float]
    zero_points: array[int]
    axis: int
    block_size: int

    def __init__(
        self, scales: object, zero_points: object = 0, *, axis: int = 0, block_size: int = 0
    ) -> None:
        """Each of the first two is a number, or anything that `tensorbuf.array` takes.

        One with several axes must have the tensor's rank, with the number of scales along each.
        """
        scales, zero_points = (
            _convert.array(scales, "float32"),
            _convert.values_of(zero_points, None),
        )
        self._given_shapes = {
            what: values.shape
            for what, values in (("scales", scales), ("zero_points", zero_points))
            if values.ndim > 1 and values.size > 1
        }
        self.scales = floats(scales)
        self.zero_points = _integers(zero_points, "q", "zero_points")
        if len(self.zero_points) == 1:
            self.zero_points *= len(self.scales)
        self.axis, self.block_size = operator.index(axis), unsigned(block_size, "block_size")
        if is_per_tensor(self):
            self.axis = 0

    @property
    def scale(self) -> float:
        """The only scale."""
        return self.scales[self._only_index()]

    @property
    def zero_point(self) -> int:
        """The only zero point."""
        return self.zero_points[self._only_index()]

    def _only_index(self) -> int:
        if len(self.scales) != 1:
            raise ValueError(f"there are {len(self.scales)} scales and zero points, not one")
        return 0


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
        self.dense_size = _integers(dense_size, "i", "dense_size")[0]
        self.segments = None if segments is None else _integers(segments, "i", "segments")
        self.indices = None if indices is None else _integers(indices, "i", "indices")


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
        self.traversal_order = tuple(_integers(order, "i", "traversal_order"))
        self.block_map = tuple(_integers(block_map, "i", "block_map"))


def is_per_tensor(quantization: Quantization) -> bool:
    return len(quantization.scales) == 1 and quantization.block_size == 0


def broadcast(
    quantization: Quantization, shape: tuple[int, ...], new_shape: tuple[int, ...]
) -> Quantization:
    """The parameters for a tensor that is repeated from `shape` to `new_shape`."""
    if is_per_tensor(quantization):
        return quantization
    axis, block_size = quantization.axis - len(shape), quantization.block_size
    grid, new_grid = _grid(shape, axis, block_size), _grid(new_shape, axis, block_size)
    scales, zero_points = (
        _convert.asarray(numbers).reshape(grid).broadcast_to(new_grid)
        for numbers in (quantization.scales, quantization.zero_points)
    )
    return Quantization(scales, zero_points, axis=axis, block_size=block_size)


def _grid(shape: Sequence[SupportsIndex], axis: int, block_size: int) -> tuple[int, ...]:
    """How many scales there are along each of a tensor's axes."""
    grid = [operator.index(dim) if block_size else 1 for dim in shape]
    grid[axis] = -(-operator.index(shape[axis]) // (block_size or 1))
    return tuple(grid)


def floats(values: object) -> array[float]:
    return array("f", _convert.array(values, "float32").tobytes())


def axis_of(axis: SupportsIndex, rank: int) -> int:
    """A negative axis counts from the end. A tensor of rank 0 has only the default."""
    number, count = operator.index(axis), max(rank, 1)
    if not -count <= number < count:
        raise ValueError(f"axis {number} is out of range for a tensor with {rank} axes")
    return number % count


def _integers(source: object, code: str, what: str) -> array[int]:
    values, bits = _convert.values_of(source, None), 8 * array(code).itemsize
    if values.size:
        if kind_of(values.dtype) not in ("int", "uint"):
            raise TypeError(f"{what} takes integers, not {values.dtype}")
        wide_type = DType(f"{kind_of(values.dtype)}64")
        low, high, _ = _native.value_range(values, wide_type.code)
        if low < -(2 ** (bits - 1)) or high >= 2 ** (bits - 1):
            raise ValueError(f"{what} has a value beyond {bits} bits")
    return array(code, values.astype(f"int{bits}").tobytes())


# The extension takes and gives the fields of the C structs, with bytes for each array.


def quantization_fields(
    quantization: Quantization, shape: Sequence[SupportsIndex]
) -> tuple[Any, ...]:
    if not isinstance(quantization, Quantization):
        raise TypeError(f"quantization must be a Quantization, not {type(quantization).__name__}")
    scales, zero_points = array("f", quantization.scales), array("q", quantization.zero_points)
    if len(scales) != len(zero_points):
        raise ValueError(f"there are {len(scales)} scales but {len(zero_points)} zero_points")
    axis = axis_of(quantization.axis, len(shape))
    # The library sees only a count, which the same numbers in another order would also have.
    for what, given in quantization._given_shapes.items():
        grid = _grid(shape, axis, quantization.block_size) if len(shape) else ()
        if given != grid:
            raise ValueError(f"{what} has shape {given}, but must be flat or have shape {grid}")
    return scales.tobytes(), zero_points.tobytes(), quantization.block_size, axis


def quantization_from(
    scales: bytes, zero_points: bytes, block_size: int, axis: int
) -> Quantization:
    numbers = array("f", scales), array("q", zero_points)
    return Quantization(*numbers, axis=axis, block_size=block_size)


def sparsity_fields(sparsity: Sparsity) -> tuple[Any, ...]:
    if not isinstance(sparsity, Sparsity):
        raise TypeError(f"sparsity must be a Sparsity, not {type(sparsity).__name__}")
    if len(sparsity.traversal_order) != len(sparsity.levels):
        raise ValueError("traversal_order and levels differ in length")
    levels = tuple(
        (
            _LEVEL_DENSE if level.segments is None else _LEVEL_CSR,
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
        if form == _LEVEL_CSR
        else SparseLevel(size)
        for form, size, segments, indices in fields
    ]
    return Sparsity(levels, array("i", traversal_order), array("i", block_map))


def _packed(numbers: Sequence[int] | None) -> bytes:
    return array("i", numbers or ()).tobytes()
