"""Allocator: memory for the library from Python functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar, final

from . import _native
from ._resource import Resource, unsigned
from ._storage import borrow

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike

Block = TypeVar("Block", bound="BytesLike")


@final
class Allocator(Resource, kind=4):
    """A source of memory for `empty`, `zeros` and `Storage.allocate`."""

    __slots__ = ()

    def __init__(
        self,
        name: str,
        allocate: Callable[[int, int], Block],
        deallocate: Callable[[Block], object] | None = None,
    ) -> None:
        """`allocate(size, alignment)` gives a writable bytes-like block, in which `size` bytes fit
        from the first multiple of `alignment`. The block is held until the library is done with it,
        and then passed to `deallocate`. Both may run on any thread.
        """
        if not callable(allocate) or not (deallocate is None or callable(deallocate)):
            raise TypeError("allocate and deallocate must be callable")
        _native.Handle.__init__(self, _native.new_allocator(name, _Blocks(allocate, deallocate)))

    @staticmethod
    def pool(max_idle_bytes: int) -> Allocator:
        """One that keeps released blocks for reuse, which spares large ones their page faults."""
        return _native.new_pool(unsigned(max_idle_bytes, "max_idle_bytes"))


class _Blocks(Generic[Block]):
    """The blocks in use. The extension's callbacks call these two methods."""

    def __init__(
        self, allocate: Callable[[int, int], Block], deallocate: Callable[[Block], object] | None
    ) -> None:
        self._allocate = allocate
        self._deallocate = deallocate
        # The view stops a block from being resized or unmapped while it is in use.
        self._blocks: dict[int, tuple[Block, memoryview]] = {}

    def allocate(self, size: int, alignment: int) -> tuple[int, int]:
        """Gives the address and the block's size."""
        block = self._allocate(size, alignment)
        with borrow(block) as storage:
            start, length, readonly = storage.address or 0, storage.nbytes, storage.readonly
        address = start + -start % alignment
        fits = not readonly and address + size <= start + length
        entry = block, memoryview(block)
        # One step, so that two threads cannot both take a block.
        if not fits or self._blocks.setdefault(address, entry) is not entry:
            entry[1].release()
            self._give_back(block)
            raise ValueError(
                f"the block must be writable and unused, with room for {size} bytes at a "
                f"multiple of {alignment}; it has {length} at {start:#x}"
            )
        return address, length

    def deallocate(self, address: int) -> None:
        block, view = self._blocks.pop(address)
        view.release()
        self._give_back(block)

    def _give_back(self, block: Block) -> None:
        if self._deallocate is not None:
            self._deallocate(block)
