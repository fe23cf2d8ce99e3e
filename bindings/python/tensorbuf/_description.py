"""The part of Tensor that describes it."""

from __future__ import annotations

from types import EllipsisType
from typing import TYPE_CHECKING

from . import _making, _native, _quantization, _sparsity
from ._dtype import BY_CODE, DType
from ._resource import MEMORY_READ_ONLY, Memory

if TYPE_CHECKING:
    from ._quantization import Quantization
    from ._sparsity import Sparsity
    from ._storage import Storage


class Described(Memory):
    """None of this ever changes, but for whether there is an `address`."""

    __slots__ = ()

    @property
    def dtype(self) -> DType:
        return BY_CODE[_native.tensor_info(self).dtype]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(_native.tensor_info(self).dims)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, as in DLPack and PyTorch; NumPy's are in bytes."""
        return tuple(_native.tensor_info(self).strides)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return _native.tensor_info(self).element_count

    @property
    def nbytes(self) -> int:
        """The bytes that the elements take when they are contiguous."""
        return _native.tensor_info(self).byte_size

    @property
    def name(self) -> str:
        return _native.tensor_info(self).name

    @property
    def readonly(self) -> bool:
        return bool(_native.tensor_info(self).flags & MEMORY_READ_ONLY)

    @property
    def is_contiguous(self) -> bool:
        """Whether the elements are row-major with no gaps."""
        return bool(_native.tensor_info(self).is_contiguous)

    @property
    def address(self) -> int | None:
        """Where element [0, 0, ...] is, or None if plain values cannot be read there now."""
        return _native.tensor_info(self).address or None

    @property
    def device(self) -> tuple[int, int]:
        """DLPack's device type and number: (1, 0) for host memory."""
        info = _native.tensor_info(self)
        return info.device_type, info.device_id

    @property
    def storage(self) -> Storage:
        """A new reference to the storage."""
        return _native.tensor_storage(self)

    @property
    def offset(self) -> int:
        """Where element [0, 0, ...] is in the storage, in bytes."""
        return _native.tensor_info(self).byte_offset

    @property
    def unique_name(self) -> str:
        """The name, or if there is none, one that no other tensor in the process is given."""
        return _native.unique_name(self)

    @property
    def has_data(self) -> bool:
        """False for a description with no bytes."""
        return _native.tensor_info(self).allocation_type != _making.ALLOCATION_NONE

    @property
    def shared(self) -> bool:
        """Whether the bytes can be passed to another process with no copy."""
        return self.has_data and self.storage.shared

    @property
    def signature(self) -> tuple[int, ...] | EllipsisType:
        """The shape with -1 for the dims that `resize` may change; `...` if the rank may too."""
        flags, signature, _, _ = _native.tensor_attributes(self)
        return _making.signature_from(flags, signature) or self.shape

    @property
    def is_variable(self) -> bool:
        """Whether it is state that lasts between runs."""
        return bool(_native.tensor_info(self).flags & _making.TENSOR_VARIABLE)

    @property
    def is_quantized(self) -> bool:
        return _native.tensor_info(self).is_quantized

    @property
    def quantization(self) -> Quantization | None:
        """A copy of the parameters. A ggml type has none here: its blocks hold their own."""
        _, _, fields, _ = _native.tensor_attributes(self, quantization=True)
        return None if fields is None else _quantization.quantization_from(*fields)

    @property
    def is_sparse(self) -> bool:
        return _native.tensor_info(self).is_sparse

    @property
    def sparsity(self) -> Sparsity | None:
        """A copy of the levels and their order."""
        _, _, _, fields = _native.tensor_attributes(self, sparsity=True)
        return None if fields is None else _sparsity.sparsity_from(*fields)

    @property
    def capacity(self) -> int | None:
        """The room for a string tensor's bytes."""
        info = _native.tensor_info(self)
        return info.string_capacity if BY_CODE[info.dtype] == "string" else None
