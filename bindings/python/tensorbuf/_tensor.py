"""Tensor: a type, a shape, strides and a name, over a storage."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, final

from . import _convert, _indexing, _lists, _native, _numpy, _pickling
from ._dtype import BY_CODE, DType, DTypeLike, type_code
from ._resource import MEMORY_READ_ONLY, Memory, unsigned
from ._storage import Storage

if TYPE_CHECKING:
    import numpy.typing
    from typing_extensions import Buffer as BytesLike

Shape: TypeAlias = SupportsIndex | Sequence[SupportsIndex]


@final
class Tensor(Memory, kind=2):
    """Elements in a storage. Make one with `empty`, `zeros`, `asarray`, `array` or `open`.

    Its description never changes: each view is a new tensor over the same bytes.
    """

    __slots__ = ()

    @staticmethod
    def from_storage(
        storage: Storage,
        shape: Shape,
        dtype: DTypeLike,
        *,
        strides: Shape | None = None,
        offset: int = 0,
        name: str = "",
    ) -> Tensor:
        """A tensor from `offset` bytes into a storage. `strides` count elements."""
        offset = unsigned(offset, "offset")
        return _native.tensor_over_storage(storage, shape, dtype, strides, offset, name)

    # Description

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
        """Where element [0, 0, ...] is, or None on a device."""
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

    def __repr__(self) -> str:
        description = super().__repr__()
        try:
            values = _lists.preview(self)
        except (ValueError, NotImplementedError):  # Closed, on a device, or not decodable.
            return description
        return f"{description[:-1]}: [{values}]>"

    # Views

    def reshape(self, shape: Shape, /, *more: SupportsIndex) -> Tensor:
        """A view in another shape, of which one size may be -1. Raises rather than copy."""
        return _native.reshape(self, (shape, *more) if more else shape)

    def transpose(self, axes: Shape | None = None, /, *more: SupportsIndex) -> Tensor:
        """A view with the axes in the given order, or reversed."""
        if axes is None:
            axes = range(self.ndim)[::-1]
        order: Any = axes if hasattr(axes, "__len__") and not more else (axes, *more)
        return _native.transpose(self, [operator.index(axis) for axis in order])

    @property
    def T(self) -> Tensor:
        """A view with the axes reversed."""
        return self.transpose()

    def broadcast_to(self, shape: Shape) -> Tensor:
        """A read-only view that repeats the tensor to fill `shape`."""
        return _native.broadcast(self, shape)

    def view(self, dtype: DTypeLike) -> Tensor:
        """The same bits as another type. If its size differs, so does the last axis."""
        return _native.bitcast(self, type_code(dtype))

    def with_name(self, name: str) -> Tensor:
        """The same tensor under another name."""
        return _native.rename(self, name)

    def __getitem__(self, key: _indexing.Key) -> Tensor:
        """A view, by NumPy's basic indexing. One element is a tensor of rank 0."""
        return _indexing.view(self, key)

    def __len__(self) -> int:
        shape = self.shape
        if not shape:
            raise TypeError("a tensor of rank 0 has no length")
        return shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (_native.index(self, 0, position) for position in range(len(self)))

    def __contains__(self, value: object) -> bool:
        raise TypeError("tensors do not compare values; use numpy() or tolist()")

    # Copies

    def astype(self, dtype: DTypeLike, *, saturate: bool = False) -> Tensor:
        """A contiguous, writable copy. With `saturate`, values out of range are clamped."""
        return _native.clone(self, type_code(dtype), _native.COPY_SATURATE if saturate else 0)

    def copy(self) -> Tensor:
        """A contiguous, writable copy."""
        return _native.clone(self, 0, 0)

    def copy_from(self, source: object, *, saturate: bool = False) -> None:
        """Sets the elements from anything that `array` takes, broadcast and converted."""
        values = _convert.values_of(source, DType("float64") if saturate else self.dtype)
        _native.copy(
            self, _indexing.stretch(values, self.shape), _native.COPY_SATURATE if saturate else 0
        )

    def __setitem__(self, key: _indexing.Key, source: object) -> None:
        with self[key] as target:
            target.copy_from(source)

    def tobytes(self) -> bytes:
        """The elements' bytes in row-major order."""
        return _native.read(self, self.nbytes)

    def write(self, data: BytesLike) -> None:
        """Sets the first elements, in row-major order, from their bytes."""
        _native.write(self, Storage.wrap(data))

    def tolist(self) -> Any:  # noqa: ANN401
        """The values, as nested lists of Python numbers."""
        return _lists.to_list(self)

    def item(self) -> Any:  # noqa: ANN401
        """The value of the only element."""
        if self.size != 1:
            raise ValueError(f"a tensor of {self.size} elements is not one value")
        return self.reshape(()).tolist()

    def wait_until_ready(self, *, write: bool = False, timeout: float | None = None) -> None:
        """Waits up to `timeout` seconds until the host may read, or write, the bytes."""
        timeout_ns = -1 if timeout is None else int(min(max(timeout, 0) * 1e9, 2**62))
        _native.wait_until_ready(self, bool(write), timeout_ns)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __bytes__(self) -> bytes:
        return self.tobytes()

    def __copy__(self) -> Tensor:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.copy()

    # Exports. Each holds its own reference, and so outlives `close`.

    def numpy(self, *, copy: bool = False) -> numpy.typing.NDArray[Any]:
        """A NumPy array over the same bytes. The 4- and 2-bit types need `copy`."""
        return _numpy.to_numpy(self, copy)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:  # noqa: ANN401
        values = self.numpy(copy=bool(copy))
        if dtype is None or values.dtype == dtype:
            return values
        if copy is False:
            raise ValueError(f"converting {self.dtype} to {dtype} needs a copy")
        return values.astype(dtype)

    __dlpack__ = _native.Handle._to_dlpack

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Arrow's schema and array capsules. The type is always the tensor's own."""
        return _native.to_arrow_capsules(self, False)

    def __arrow_c_schema__(self) -> object:
        return self.__arrow_c_array__()[0]

    def to_arrow(self, *, allow_copy: bool = False) -> ArrowExport:
        """An object for Arrow's consumers. `allow_copy` packs bools, and allows any strides."""
        return ArrowExport(_convert.asarray(self), allow_copy)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return _pickling.reduce(self, int(protocol))


@final
class ArrowExport:
    """A tensor that speaks Arrow's protocol with leave to copy."""

    def __init__(self, tensor: Tensor, allow_copy: bool) -> None:
        self._tensor = tensor
        self._allow_copy = bool(allow_copy)

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return _native.to_arrow_capsules(self._tensor, self._allow_copy)
