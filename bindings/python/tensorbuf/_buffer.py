"""Buffer: the TB_Buffer struct, for passing to C."""

from __future__ import annotations

from typing import TYPE_CHECKING, final

from . import _native
from ._resource import memory_flags, unsigned
from ._storage import Storage, borrow

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike


@final
class Buffer:
    """A pointer, a length and a deallocator, laid out as TensorFlow's TF_Buffer."""

    __slots__ = ("_struct",)

    def __init__(self, data: BytesLike | None = None) -> None:
        """A struct that owns a copy of `data`, or an empty one for C code to fill."""
        self._struct = (
            _native.new_buffer() if data is None else _native.new_buffer_from_copy(borrow(data))
        )

    @staticmethod
    def at(address: int) -> Buffer:
        """A struct that other code owns and deletes. The address cannot be checked."""
        if unsigned(address, "address") == 0:
            raise ValueError("address is NULL")
        borrowed = Buffer.__new__(Buffer)
        borrowed._struct = _native.borrow_buffer(address)
        return borrowed

    @property
    def address(self) -> int:
        """The struct's own address: a `TB_Buffer*` or `TF_Buffer*`."""
        return self._struct.address

    @property
    def closed(self) -> bool:
        return self._struct.closed

    def put(self, storage: Storage) -> None:
        """Fills an empty struct with a reference to the storage's bytes, with no copy."""
        _native.storage_to_buffer(storage, self._struct)

    def take(self, *, readonly: bool = True) -> Storage:
        """Moves the bytes and their deallocator to a storage, and leaves the struct empty."""
        return _native.storage_from_buffer(self._struct, memory_flags(readonly=readonly))

    def close(self) -> None:
        """Runs the deallocator and frees the struct, unless it came from `at`."""
        _native.close_buffer(self._struct)

    def __len__(self) -> int:
        return self._struct.length

    def __bytes__(self) -> bytes:
        return _native.copy_buffer_data(self._struct)

    def __enter__(self) -> Buffer:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<closed buffer>" if self.closed else f"<buffer, {len(self)} bytes>"
