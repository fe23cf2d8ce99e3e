"""Random shapes and strides, laid over plain bytes."""

import math
from dataclasses import dataclass

import numpy as np


def random_shape(rng):
    rank = rng.integers(6)
    shape = rng.choice([0, 1, 2, 3, 4, 5, 17], rank, p=[0.02, 0.2, 0.25, 0.2, 0.15, 0.1, 0.08])
    return tuple(shape.tolist()) if math.prod(shape) < 3000 else random_shape(rng)


def row_major_strides(shape):
    return [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def distinct_strides(rng, shape):
    """Axes in any order and direction, with gaps, but no address twice."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else range(len(shape))[::-1]
    strides, span = [0] * len(shape), 1
    for axis in order:
        stride = (
            span if shape[axis] == 1 else span * rng.choice([1, 1, 1, 1, 2]) + (rng.random() < 0.2)
        )
        strides[axis] = int(stride) * (-1 if rng.random() < 0.2 else 1)
        span = stride * max(shape[axis], 1)
    return strides


def random_strides(rng, shape):
    kind = rng.random()
    if kind < 0.2:
        return row_major_strides(shape)
    if kind < 0.4:
        return rng.integers(-4, 5, len(shape)).tolist()
    return distinct_strides(rng, shape)


@dataclass
class Layout:
    dtype: np.dtype
    shape: tuple
    strides: list  # in elements
    lowest_byte: int = 0

    def _reach(self, sign):
        pairs = zip(self.shape, self.strides, strict=True)
        return sum(max(dim - 1, 0) * max(sign * stride, 0) for dim, stride in pairs)

    @property
    def end(self):
        return self.lowest_byte + (self._reach(-1) + self._reach(1) + 1) * self.dtype.itemsize

    def over(self, memory):
        size = self.dtype.itemsize
        offset = self.lowest_byte + self._reach(-1) * size
        return np.ndarray(self.shape, self.dtype, memory, offset, [s * size for s in self.strides])

    def assign(self, memory, data):
        """Stores the bytes of the first elements in row-major order, so that the last one wins."""
        size = self.dtype.itemsize
        numbers = np.arange(self.end // size + 1)
        positions = Layout(numbers.dtype, self.shape, self.strides).over(numbers).reshape(-1)
        addresses = self.lowest_byte + positions[:, None] * size + np.arange(size)
        memory[addresses.reshape(-1)[: len(data)]] = np.frombuffer(data, np.uint8)


def random_layout(rng, dtype, shape):
    return Layout(dtype, shape, random_strides(rng, shape), int(rng.integers(32)))


def random_bytes(rng, size):
    return rng.integers(256, size=size, dtype=np.uint8)


def random_array(rng, dtype, shape):
    layout = random_layout(rng, dtype, shape)
    return layout.over(random_bytes(rng, layout.end))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]
