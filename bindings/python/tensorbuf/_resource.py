"""What all the owners of handles have in common."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any, ClassVar, SupportsIndex

from . import _native

if TYPE_CHECKING:
    from typing_extensions import Self

MEMORY_READ_ONLY, _MEMORY_ZEROED, MEMORY_SHARED = 1, 2, 8


def memory_flags(*, readonly: bool = False, zeroed: bool = False, shared: bool = False) -> int:
    return (
        (MEMORY_READ_ONLY if readonly else 0)
        | (_MEMORY_ZEROED if zeroed else 0)
        | (MEMORY_SHARED if shared else 0)
    )


def unsigned(value: SupportsIndex, what: str) -> int:
    """Checks a size, an offset or an address before it goes to C."""
    number = operator.index(value)
    if not 0 <= number < 2**63:
        raise ValueError(f"{what} must be from 0 to 2**63 - 1, not {number}")
    return number


class Resource(_native.Handle):
    """The owner of one handle, which it releases when it is closed or collected."""

    __slots__ = ()
    _kind: ClassVar[int]

    def __init_subclass__(cls, kind: int | None = None) -> None:
        """Makes `cls` the class of the handles whose TB_KIND_* is `kind`."""
        if kind is not None:
            cls._kind = kind
            _native.register_class(kind, cls)

    def __init__(self, *args: object, **kwargs: object) -> None:
        name = type(self).__name__
        raise TypeError(f"a {name} is not made by calling its class; see help(tensorbuf.{name})")

    @classmethod
    def adopt(cls, handle: int) -> Self:
        """Takes over a raw handle, which the caller must not release. Failure takes nothing."""
        cls._check_kind(handle)
        adopted: Self = _native.adopt(cls._kind, handle)
        return adopted

    @classmethod
    def retain(cls, handle: int) -> Self:
        """A new reference to the object behind a raw handle, which stays the caller's."""
        cls._check_kind(handle)
        retained: Self = _native.retain(cls._kind, handle)
        return retained

    @classmethod
    def _check_kind(cls, handle: int) -> None:
        if _native.handle_kind(unsigned(handle, "handle")) != cls._kind:
            found = _native.describe(handle) or "released or was never issued"
            raise ValueError(f"{handle} is no {cls.__name__.lower()} handle: it is {found}")

    @property
    def handle(self) -> int:
        """The raw handle, lent until this object is closed or collected."""
        return _native.lend(self)

    def new_handle(self) -> int:
        """A new raw handle to the same object, which its receiver must release."""
        return _native.give(self)

    @property
    def closed(self) -> bool:
        return _native.is_closed(self)

    def close(self) -> None:
        """Gives up this reference. Views and exports have their own. Closing again does nothing."""
        _native.close(self)

    def __enter__(self) -> Self:
        _native.lend(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        description = None if self.closed else _native.describe(self.handle)
        return f"<{description or 'closed ' + type(self).__name__.lower()}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        raise TypeError(f"cannot pickle or copy a tensorbuf.{type(self).__name__}")


class Memory(Resource):
    """A resource with bytes: a tensor or a storage."""

    __slots__ = ()

    def as_readonly(self) -> Self:
        """The same bytes, which nothing reached from the result can write."""
        readonly: Self = _native.retain_read_only(self._kind, self)
        return readonly

    def shares_root(self, other: Memory) -> bool:
        """Whether both are cut from the same root storage."""
        return _native.shares_root(self, other)

    def is_only_reference(self) -> bool:
        """Whether no other handle, view or export reaches these bytes."""
        return _native.is_only_reference(self)

    def allocation_description(self) -> bytes:
        """TensorFlow's AllocationDescription of the storage."""
        return _native.allocation_description(self)
