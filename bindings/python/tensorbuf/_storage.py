"""Storage: reference-counted bytes."""

from __future__ import annotations

import os
import pickle
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex, TypeAlias, final

from . import _exports, _native
from ._resource import MEMORY_READ_ONLY, MEMORY_SHARED, Memory, memory_flags, unsigned

if TYPE_CHECKING:
    from typing_extensions import Buffer as BytesLike

    from ._allocator import Allocator
    from ._dtype import DTypeLike
    from ._making import Shape
    from ._tensor import Tensor

Path: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
AllocationType: TypeAlias = Literal[
    "mapped", "arena", "arena_persistent", "dynamic", "persistent_read_only", "custom", "device"
]

_ALLOCATION_TYPES: dict[int, AllocationType] = {
    1: "mapped",
    2: "arena",
    3: "arena_persistent",
    4: "dynamic",
    5: "persistent_read_only",
    6: "custom",
    8: "device",
}


@final
class Storage(Memory, kind=1):
    """Bytes that never move. Make one with `allocate`, `wrap` or `map`."""

    __slots__ = ()

    @staticmethod
    def allocate(
        size: int,
        *,
        zeroed: bool = False,
        shared: bool = False,
        alignment: int = 0,
        allocator: Allocator | None = None,
    ) -> Storage:
        """New bytes, at a multiple of 64 and of `alignment`."""
        size, alignment = unsigned(size, "size"), unsigned(alignment, "alignment")
        return _native.allocate_storage(
            size, alignment, allocator, memory_flags(zeroed=zeroed, shared=shared)
        )

    @staticmethod
    def wrap(data: BytesLike) -> Storage:
        """The bytes of a contiguous object, which is kept alive. Read-only if it is."""
        view = _contiguous_view(data)
        return _exports.storage_over(view, 0, view.nbytes)

    @staticmethod
    def map(path: Path, offset: int = 0, size: int | None = None) -> Storage:
        """A read-only mapping of `size` bytes of a file, or of all from `offset` on."""
        size = -1 if size is None else unsigned(size, "size")
        return _native.map_storage(os.fsencode(path), unsigned(offset, "offset"), size)

    @staticmethod
    def import_shared(
        descriptor: int,
        offset: int,
        size: int,
        *,
        readonly: bool = False,
        keep_descriptor: bool = True,
    ) -> Storage:
        """Maps what another process's `export_shared` gave. `descriptor` stays the caller's.

        Without `keep_descriptor` the storage holds no duplicate of it, and cannot be passed on.
        """
        offset, size = unsigned(offset, "offset"), unsigned(size, "size")
        return _native.import_shared(
            descriptor, offset, size, bool(readonly), bool(keep_descriptor)
        )

    def export_shared(self) -> tuple[int, int, int]:
        """A new descriptor, which the caller closes, and the offset and size of the bytes in it."""
        return _native.export_shared(self)

    @property
    def shared(self) -> bool:
        """Whether the bytes can be passed to another process with no copy."""
        return bool(_native.storage_info(self).flags & MEMORY_SHARED)

    @property
    def nbytes(self) -> int:
        return _native.storage_size(self)

    @property
    def address(self) -> int | None:
        """Where the bytes start, or None if they are on a device, stale or pending."""
        return _native.storage_address(self) or None

    @property
    def readonly(self) -> bool:
        return bool(_native.storage_info(self).flags & MEMORY_READ_ONLY)

    @property
    def device(self) -> tuple[int, int]:
        """DLPack's device type and number: (1, 0) for host memory."""
        info = _native.storage_info(self)
        return info.device_type, info.device_id

    @property
    def allocation_type(self) -> AllocationType:
        """Where the root's bytes come from: "dynamic" if allocated, "custom" if wrapped."""
        return _ALLOCATION_TYPES[_native.storage_info(self).allocation_type]

    @property
    def owns_memory(self) -> bool:
        """Whether the library allocated the bytes."""
        return bool(_native.storage_info(self).owns_memory)

    @property
    def allocator_name(self) -> str | None:
        """The allocator of the bytes, or None if the library did not allocate them."""
        return _native.storage_allocator_name(self)

    @property
    def allocated_bytes(self) -> int | None:
        """What the allocator set aside for the root, if that is known."""
        size = _native.storage_info(self).allocated_bytes
        return size if size >= 0 else None

    @property
    def root(self) -> Storage:
        """A new reference to the storage that this was cut from, or else to itself."""
        return _native.storage_root(self)

    @property
    def root_offset(self) -> int:
        """Where this storage starts in its root."""
        return _native.storage_info(self).root_offset

    def __len__(self) -> int:
        return self.nbytes

    def __getitem__(self, part: slice) -> Storage:
        """A storage for a run of these bytes."""
        if not isinstance(part, slice):
            raise TypeError("a storage takes only a slice; index memoryview(storage) for a byte")
        start, stop, step = part.indices(self.nbytes)
        if step != 1:
            raise ValueError(f"a storage's slice must have a step of 1, not {step}")
        return _native.slice_storage(self, start, max(stop - start, 0))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return Storage.wrap, (pickle_payload(self, int(protocol)),)


def borrow(data: BytesLike) -> Storage:
    """Like `Storage.wrap`, but always a new root, whose bytes no other thread can make pending."""
    view = _contiguous_view(data)
    return _native.wrap_view(view, 0, view.nbytes)


def _contiguous_view(data: BytesLike) -> memoryview:
    view = memoryview(data)
    if not view.c_contiguous:
        raise BufferError("data is not contiguous; asarray() takes any strides")
    return view


def pickle_payload(storage: Storage, protocol: int) -> BytesLike:
    """The bytes in a form that unpickles as writable if they are; from protocol 5, not a copy."""
    if protocol >= 5:
        return pickle.PickleBuffer(storage)
    return bytes(storage) if storage.readonly else bytearray(storage)


def tensor_over(
    storage: Storage,
    shape: Shape,
    dtype: DTypeLike,
    offset: int = 0,
    strides: Shape | None = None,
    sparsity_fields: tuple[Any, ...] | None = None,
) -> Tensor:
    parts = strides, None, None, sparsity_fields
    return _native.new_tensor(shape, dtype, "", 0, storage, offset, 0, 0, parts)
