"""Delegate: a second home for a storage's bytes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, final

from . import _native
from ._fence import Fence
from ._resource import Memory, Resource, memory_flags, unsigned
from ._storage import Storage

if TYPE_CHECKING:
    from ._allocator import Allocator

Copy: TypeAlias = Callable[[int, memoryview], Fence | None]

_NO_BUFFER_HANDLE = -1


@final
class Delegate(Resource, kind=8):
    """Keeps bytes in buffers of its own, such as a GPU's, each known by a number from 0 up.

    For a plugin's delegate, pass its raw handle to `adopt` or `retain`.
    """

    __slots__ = ()

    def __init__(
        self,
        name: str,
        *,
        copy_from: Copy,
        copy_to: Copy | None = None,
        allocate: Callable[[int], int] | None = None,
        free: Callable[[int], object] | None = None,
    ) -> None:
        """`copy_from(buffer_handle, host)` fills the memoryview `host` from a buffer, and `copy_to`
        fills the buffer from it. Each returns None, or a fence to finish later. `allocate(size)`
        gives a new buffer's handle, and `free` gets each bound one back. All may run on any thread.
        """
        callbacks = _Callbacks(copy_from, copy_to, allocate, free)
        if copy_from is None or not all(call is None or callable(call) for call in callbacks):
            raise TypeError("copy_from, copy_to, allocate and free must be callable")
        made = _native.new_delegate(name, callbacks, allocate is not None, copy_to is not None)
        _native.Handle.__init__(self, made)

    def new_storage(
        self,
        size: int,
        buffer_handle: int | None = None,
        *,
        allocator: Allocator | None = None,
        readonly: bool = False,
    ) -> Storage:
        """A storage for an existing or a new buffer. Its host side is allocated when first read."""
        size, flags = unsigned(size, "size"), memory_flags(readonly=readonly)
        return _native.new_delegate_storage(self, _or_new(buffer_handle), size, allocator, flags)

    def bind(self, memory: Memory, buffer_handle: int | None = None) -> None:
        """Gives a host tensor or storage an existing or a new buffer, for the rest of its life."""
        _native.bind_delegate(self, memory, _or_new(buffer_handle))


class _Callbacks(NamedTuple):
    """The extension calls `free`, and the other methods if their function was given."""

    to_host: Copy
    to_buffer: Copy | None
    new_buffer: Callable[[int], int] | None
    free_buffer: Callable[[int], object] | None

    def allocate(self, size: int) -> int:
        assert self.new_buffer is not None
        return unsigned(self.new_buffer(size), "a buffer handle")

    def copy_from(self, buffer_handle: int, host: int) -> int:
        return _run_copy(self.to_host, buffer_handle, host)

    def copy_to(self, buffer_handle: int, host: int) -> int:
        assert self.to_buffer is not None
        return _run_copy(self.to_buffer, buffer_handle, host)

    def free(self, buffer_handle: int) -> None:
        if self.free_buffer is not None:
            self.free_buffer(buffer_handle)


def _run_copy(copy: Copy, buffer_handle: int, host: int) -> int:
    """Takes a lent handle to the host's storage, and gives a new one to a fence, or 0."""
    pending = copy(buffer_handle, memoryview(Storage.retain(host)))
    if pending is not None and not isinstance(pending, Fence):
        raise TypeError(f"a copy must return None or a Fence, not {type(pending).__name__}")
    return 0 if pending is None else pending.new_handle()


def _or_new(buffer_handle: int | None) -> int:
    return _NO_BUFFER_HANDLE if buffer_handle is None else unsigned(buffer_handle, "buffer_handle")
