"""Quantization: what a tensor's stored integers stand for.

Its arrays are copies, in the `array` module's form, which NumPy takes with no further copy.
"""

from __future__ import annotations

import operator
from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, SupportsIndex, final

from . import _convert
from ._parameters import checked_axis, integers
from ._resource import unsigned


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
        self.scales = array("f", scales.tobytes())
        self.zero_points = integers(zero_points, "q", "zero_points")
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


def is_per_tensor(quantization: Quantization) -> bool:
    return len(quantization.scales) == 1 and quantization.block_size == 0


def _grid(shape: Sequence[SupportsIndex], axis: int, block_size: int) -> tuple[int, ...]:
    """How many scales there are along each of a tensor's axes."""
    grid = [operator.index(dim) if block_size else 1 for dim in shape]
    grid[axis] = -(-operator.index(shape[axis]) // (block_size or 1))
    return tuple(grid)


# The extension takes and gives the fields of the C structs, with bytes for each array.


def quantization_fields(
    quantization: Quantization, shape: Sequence[SupportsIndex]
) -> tuple[Any, ...]:
    if not isinstance(quantization, Quantization):
        raise TypeError(f"quantization must be a Quantization, not {type(quantization).__name__}")
    scales, zero_points = array("f", quantization.scales), array("q", quantization.zero_points)
    if len(scales) != len(zero_points):
        raise ValueError(f"there are {len(scales)} scales but {len(zero_points)} zero_points")
    axis = checked_axis(quantization.axis, len(shape))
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
