"""`tensorbuf show`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator

from .. import _native
from .._dtype import kind_of
from .._file import File
from .._lists import format_value, widest
from .._making import description_of
from .._quantization import is_per_tensor
from .._tensor import Tensor
from .terminal import columns, format_description, format_size, printable

# Packed and quantized tensors can be cut at every multiple of this many elements.
_GROUP = 256
_PIECE = 256 * _GROUP
# A sparse tensor that is past both of these is not made dense.
_MOST_ELEMENTS = 2**24
_MOST_ELEMENTS_PER_STORED_VALUE = 64
_ROWS_AT_EACH_END = 5
_COLUMNS_AT_EACH_END = 3


def find(open_file: Callable[..., File], path: str, name: str) -> Tensor:
    """Mapped if it can be, so that a huge one is never in memory whole."""
    with open_file(allow_copy=False, verify=True) as file:
        key = _key_of(file, path, name)
        if file.info(key).mapped:
            return file[key]
    with open_file() as file:
        return file[key]


def lines(tensor: Tensor) -> Iterator[str]:
    facts = [
        ("name", tensor.name),
        ("dtype", tensor.dtype),
        ("shape", str(list(tensor.shape))),
        ("size", format_size(tensor.nbytes)),
        *format_description(description_of(tensor)),
    ]
    if tensor.has_data and _is_too_sparse(tensor):
        yield from columns([*facts, *_sparse_statistics(tensor)], "<")
        return
    if not tensor.has_data:
        facts.append(("values", "none: the file only describes this tensor"))
    elif tensor.dtype != "string":
        # These cannot be cut into pieces just anywhere.
        if tensor.is_quantized:
            tensor = tensor.dequantize()
        elif tensor.is_sparse:
            tensor = tensor.to_dense()
        try:
            facts += _statistics(tensor)
        except NotImplementedError:
            facts.append(("values", "this type cannot be dequantized, so these are its bytes"))
            tensor = tensor.view("uint8")
    yield from columns(facts, "<")
    if tensor.has_data and tensor.size:
        yield ""
        rows = _corners(tensor)
        yield from columns(rows, "<" + ">" * (len(rows[0]) - 1))


def _key_of(file: File, path: str, name: str) -> str:
    """By its own name, or by the escaped one that `ls` prints."""
    if name in file:
        return name
    for key in file:
        if printable(key) == name:
            return key
    raise ValueError(f'"{path}" has no tensor "{name}"; tensorbuf ls lists its names')


def _in_memory_order(tensor: Tensor) -> Tensor:
    """A file's tensor has no gaps, and is in C's order or in Fortran's."""
    return (tensor if tensor.is_contiguous else tensor.T).reshape(tensor.size)


def _is_too_sparse(tensor: Tensor) -> bool:
    return tensor.is_sparse and tensor.size > max(
        _MOST_ELEMENTS, _MOST_ELEMENTS_PER_STORED_VALUE * tensor.raw_view().size
    )


def _sparse_statistics(tensor: Tensor) -> list[tuple[str, str]]:
    """From the stored values, and one of zero bits for all the others."""
    stored = tensor.raw_view()
    note = ("values", f"{stored.size} stored; too sparse to show in place")
    values = _native.zeros(stored.size + 1, stored.dtype)
    values[:-1] = stored
    if quantization := tensor.quantization:
        if not is_per_tensor(quantization):
            return [note]
        values = values.with_quantization(quantization).dequantize()
    return [*_statistics(values), note]


def _statistics(tensor: Tensor) -> list[tuple[str, str]]:
    flat, wide_type = _in_memory_order(tensor), widest(tensor.dtype).code
    low, high, nans = math.inf, -math.inf, 0
    for start in range(0, tensor.size, _PIECE):
        least, greatest, count = _native.value_range(flat[start : start + _PIECE], wide_type)
        low, high, nans = min(low, least), max(high, greatest), nans + count
    extent = f"{format_value(low)} to {format_value(high)}" if low <= high else "none"
    if kind_of(tensor.dtype) == "complex":
        extent += ", over real and imaginary parts"
    return [("range", extent), ("NaNs", str(nans))]


def _corners(tensor: Tensor) -> list[list[str]]:
    """The first and last values of the first and last rows, each row after its index."""
    flat = _in_memory_order(tensor)
    *outer_shape, length = tensor.shape or (1,)
    *outer_strides, step = tensor.strides or (1,)
    picked = _ends(length, _COLUMNS_AT_EACH_END)
    rows = []
    for row in _ends(math.prod(outer_shape), _ROWS_AT_EACH_END):
        if row is None:
            rows.append(["...", *[""] * len(picked)])
            continue
        index = _unravel(row, outer_shape)
        start = sum(at * stride for at, stride in zip(index, outer_strides, strict=True))
        label = ", ".join([*map(str, index), ":"]) if tensor.ndim else ""
        cells = ["..." if at is None else _value_at(flat, start + at * step) for at in picked]
        rows.append([f"[{label}]", *cells])
    return rows


def _ends(count: int, at_each_end: int) -> list[int | None]:
    """The positions to print, with None for those that are left out."""
    if count <= 2 * (at_each_end + 1):
        return list(range(count))
    return [*range(at_each_end), None, *range(count - at_each_end, count)]


def _unravel(position: int, shape: list[int]) -> list[int]:
    return [position // math.prod(shape[axis + 1 :]) % size for axis, size in enumerate(shape)]


def _value_at(flat: Tensor, position: int) -> str:
    start = position - position % _GROUP
    return format_value(flat[start : start + _GROUP].tolist()[position - start])
