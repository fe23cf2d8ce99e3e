"""Arena: one block of memory, shared by tensors that are not in use at the same time."""

from __future__ import annotations

import itertools
import struct
from array import array
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, final

from . import _making, _native
from ._dtype import DTypeLike
from ._resource import Resource, memory_flags, unsigned

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._allocator import Allocator
    from ._making import Description, Shape
    from ._tensor import Tensor

_REQUEST = struct.Struct("NNqqII")
_ARENA_PERSISTENT = 0x10000000


class ArenaRequest(NamedTuple):
    """`size` bytes, used from one step to another, both included, or never overlaid."""

    size: int
    first_use: int = 0
    last_use: int = 0
    alignment: int = 0
    persistent: bool = False


@final
class Arena(Resource, kind=7):
    """A block in which no two requests whose uses meet share a byte. Its tensors keep it alive."""

    __slots__ = ()

    def __init__(
        self,
        requests: Iterable[tuple[Any, ...]],
        *,
        zeroed: bool = False,
        allocator: Allocator | None = None,
    ) -> None:
        """Each request is an ArenaRequest, or a tuple of its first fields."""
        made = _native.new_arena(_packed(requests), allocator, memory_flags(zeroed=zeroed))
        _native.Handle.__init__(self, made)

    @staticmethod
    def plan(requests: Iterable[tuple[Any, ...]]) -> tuple[tuple[int, ...], int]:
        """The `offsets` and the `nbytes` that an arena would have, without allocating it."""
        offsets, size = _native.plan_arena(_packed(requests))
        return tuple(array("Q", offsets)), size

    @property
    def nbytes(self) -> int:
        return _native.arena_size(self)

    @property
    def offsets(self) -> tuple[int, ...]:
        """Where each request's bytes start in the block."""
        offsets = (_native.arena_offset(self, index) for index in itertools.count())
        return tuple(itertools.takewhile(lambda offset: offset >= 0, offsets))

    def tensor(
        self, index: int, shape: Shape, dtype: DTypeLike, **description: Unpack[Description]
    ) -> Tensor:
        """A tensor over the bytes of request `index`."""
        if _native.arena_offset(self, unsigned(index, "index")) < 0:
            raise IndexError(f"the arena has no request {index}")
        return _making.make(shape, dtype, self, index, **description)


def _packed(requests: Iterable[tuple[Any, ...]]) -> bytes:
    packed = bytearray()
    for index, fields in enumerate(requests):
        size, first_use, last_use, alignment, persistent = request = ArenaRequest(*fields)
        flags = _ARENA_PERSISTENT if persistent else 0
        try:
            packed += _REQUEST.pack(size, alignment, first_use, last_use, flags, 0)
        except struct.error as error:
            raise ValueError(f"request {index}, {request}: {error}") from None
    return bytes(packed)
