"""Fence and Signal: news that some work is done, or has failed."""

from __future__ import annotations

import contextlib
from collections.abc import Generator
from typing import Any, final

from . import _native
from ._resource import Resource


def to_nanoseconds(timeout: float | None) -> int:
    """The C API's form of a timeout in seconds."""
    return -1 if timeout is None else int(min(max(timeout, 0) * 1e9, 2**62))


@final
class Signal(Resource, kind=10):
    """Ends a fence, once. If it is closed or collected first, the fence fails.

    A `with` block ends the fence at its end: with the exception, if it raised one.
    """

    __slots__ = ()

    def succeed(self) -> None:
        """Tells the waiters that the work is done, and closes the signal."""
        _native.end_fence(self, None)
        self.close()

    def fail(self, error: BaseException) -> None:
        """Gives the waiters the exception's type and message, and closes the signal."""
        if not isinstance(error, BaseException):
            raise TypeError(f"error must be an exception, not {type(error).__name__}")
        _native.end_fence(self, error)
        self.close()

    def __exit__(self, *exception: object) -> None:
        if self.closed:
            return
        if isinstance(exception[1], BaseException):
            self.fail(exception[1])
        else:
            self.succeed()


@final
class Fence(Resource, kind=9):
    """Pending work, to `wait` for or to `await`. Make one with `Fence.create`."""

    __slots__ = ()

    @staticmethod
    def create() -> tuple[Signal, Fence]:
        """A pending fence, after the signal that ends it."""
        return _native.new_fence()

    @property
    def done(self) -> bool:
        """Whether the work has succeeded or failed."""
        return _native.fence_is_done(self)

    def wait(self, timeout: float | None = None) -> None:
        """Returns once the work has succeeded. Raises its error, or TimeoutError."""
        _native.wait_for_fence(self, to_nanoseconds(timeout))

    def fileno(self) -> int:
        """A descriptor that polls readable once the fence is done, lent until this is closed."""
        return _native.fence_descriptor(self)

    def __await__(self) -> Generator[Any, None, None]:
        """Like `wait`, in asyncio. It holds no thread and no descriptor."""
        import asyncio

        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def wake() -> None:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                loop.call_soon_threadsafe(ended.set)

        with Fence.retain(self.handle) as fence:
            if not fence.done:
                _native.on_fence_done(fence, wake)
                yield from ended.wait().__await__()
            fence.wait()
