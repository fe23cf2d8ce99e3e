"""Random views, each as a C call and as what NumPy does. None if a shape has no such view."""

import math
from collections.abc import Callable
from ctypes import c_int32
from dataclasses import dataclass

import numpy as np
import pytest
from layouts import pick
from library import FAILED_PRECONDITION, INVALID_ARGUMENT, Error, c_array


@dataclass
class View:
    function: str
    arguments: tuple
    in_numpy: Callable
    # The codes that we may give where NumPy raises ValueError.
    refusals: tuple = ()

    def make(self, tb, tensor):
        return tb.make(getattr(tb, self.function), tensor, *self.arguments)

    def take(self, tb, tensor, array):
        """The views of both, or None if both refuse."""
        try:
            expected = self.in_numpy(array)
        except ValueError:
            with pytest.raises(Error) as error:
                self.make(tb, tensor)
            assert error.value.code in self.refusals, error.value
            return None
        return self.make(tb, tensor), expected


def regroup(rng, shape):
    """The same number of elements, with neighbouring dims merged and split."""
    factors = [f for dim in shape for f in ([2, dim // 2] if dim % 2 == 0 else [dim])]
    dims = [1] * int(rng.integers(2))
    for factor in rng.permutation(factors).tolist() if rng.random() < 0.2 else factors:
        if dims and rng.random() < 0.4:
            dims[-1] *= factor
        else:
            dims.append(factor)
    if dims and math.prod(dims) > 0 and rng.random() < 0.3:
        dims[rng.integers(len(dims))] = -1
    return dims


def reshape(rng, shape):
    dims = regroup(rng, shape)
    arguments = c_array(dims), len(dims)
    return View("Reshape", arguments, lambda a: a.reshape(dims, copy=False), (FAILED_PRECONDITION,))


def transpose(rng, shape):
    rank = len(shape)
    if rng.random() < 0.2:
        return View("Transpose", (None, rank), np.transpose)
    axes = (rng.permutation(rank) - rank * rng.integers(2, size=rank)).tolist()
    return View("Transpose", (c_array(axes, c_int32), rank), lambda a: a.transpose(axes))


def either_way(rng, axis, shape):
    """The axis, counted from the start or from the end."""
    return axis - len(shape) * int(rng.integers(2))


def random_slice(rng, dim):
    """A slice, and its start, count and step."""
    start, stop = (pick(rng, [None, int(rng.integers(dim + 1))]) for _ in range(2))
    chosen = slice(start, stop, pick(rng, [1, 1, 2, 3, -1, -2]))
    span = range(dim)[chosen]
    return chosen, max(span.start, 0), len(span), span.step


def take_slice(rng, shape):
    if not shape:
        return None
    axis = int(rng.integers(len(shape)))
    chosen, *run = random_slice(rng, shape[axis])
    arguments = either_way(rng, axis, shape), *run
    return View("Slice", arguments, lambda a: a[(slice(None),) * axis + (chosen,)])


def index(rng, shape):
    axes = np.flatnonzero(shape).tolist()
    if not axes:
        return None
    axis = pick(rng, axes)
    position = int(rng.integers(shape[axis]))
    arguments = either_way(rng, axis, shape), position
    return View("Index", arguments, lambda a: a[(slice(None),) * axis + (position, ...)])


def slice_axes(rng, shape):
    def item(dim):
        position = int(rng.integers(dim or 1))
        whole, one = (slice(None), 0, dim, 1), (position, position, 1, 1)
        return [random_slice(rng, dim), whole, one][rng.integers(3 if dim else 2)]

    key, *runs = zip(*map(item, shape), strict=True) if shape else [()] * 4
    dropped = sum(isinstance(chosen, int) << axis for axis, chosen in enumerate(key))
    arguments = *map(c_array, runs), len(shape), dropped
    return View("SliceAxes", arguments, lambda a: a[(*key, ...)])


def broadcast(rng, shape):
    dims = [2] * int(rng.integers(2))
    dims += [int(rng.integers(4)) if dim == 1 or rng.random() < 0.1 else dim for dim in shape]
    arguments = c_array(dims), len(dims)
    return View("Broadcast", arguments, lambda a: np.broadcast_to(a, dims), (INVALID_ARGUMENT,))


VIEWS = [reshape, transpose, take_slice, index, slice_axes, broadcast]
