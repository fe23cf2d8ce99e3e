"""The part of Tensor that tells where its bytes are newest, and when they may be used."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, TypeAlias

from . import _native
from ._description import Described
from ._fence import Fence, to_nanoseconds

if TYPE_CHECKING:
    from typing_extensions import Self

    from ._delegate import Delegate

Access: TypeAlias = Literal["read", "write", "overwrite"]

_ACCESS_CODES = {"read": 1, "write": 2, "overwrite": 3}


class Tracked(Described):
    """All of this belongs to the root storage, so every view agrees."""

    __slots__ = ()

    def attach_fence(self, fence: Fence, access: Access) -> Self:
        """Announces work that lasts until the fence is done, and gives the worker's own view.

        Others' reads wait for a write, and their writes for a read too. The view waits only for
        work that was announced earlier.
        """
        view: Self = _native.attach_fence(self, fence, _access_code(access))
        return view

    def wait_until_ready(self, *, write: bool = False, timeout: float | None = None) -> None:
        """Waits up to `timeout` seconds until the host may read the bytes, or announces a write."""
        _native.wait_until_ready(self, bool(write), to_nanoseconds(timeout))

    def wait_for_device_ready(
        self, delegate: Delegate, access: Access, *, timeout: float | None = None
    ) -> tuple[int, int]:
        """Waits until the delegate may use its buffer; a write makes the host stale.

        Gives the buffer handle, and the byte offset of element [0, 0, ...] in that buffer.
        """
        code = _access_code(access)
        return _native.wait_for_device_ready(self, delegate, code, to_nanoseconds(timeout))

    @property
    def delegate(self) -> Delegate | None:
        """A new reference to the delegate, if there is one."""
        return _native.tensor_delegate(self)

    @property
    def buffer_handle(self) -> int | None:
        """The delegate's number for its buffer, whatever that holds now."""
        handle = _native.buffer_handle(self)
        return handle if handle >= 0 else None

    @property
    def stale(self) -> bool:
        """Whether the delegate's buffer has newer bytes than the host."""
        return _native.is_stale(self)

    def set_stale(self) -> None:
        """Tells of a write to the delegate's buffer, all of which then counts as the newest."""
        _native.set_stale(self)

    @property
    def version(self) -> int:
        """A number that grows with each write that the library makes or is told of."""
        return _native.tensor_version(self)

    @property
    def changed(self) -> bool:
        """Whether there are new bytes since this was set to False.

        Set it to True to tell of a write through an export, such as a NumPy array.
        """
        return _native.has_changed(self)

    @changed.setter
    def changed(self, changed: bool) -> None:
        _native.set_changed(self, bool(changed))


def _access_code(access: Access) -> int:
    if access not in _ACCESS_CODES:
        raise ValueError(f"access must be one of {', '.join(_ACCESS_CODES)}, not {access!r}")
    return _ACCESS_CODES[access]
