"""Tensors as NumPy arrays. NumPy and ml_dtypes are imported only when they are needed."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from . import _lists
from ._dtype import DType, dtypes

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._tensor import Tensor


def needs_ml_dtypes(dtype: DType) -> bool:
    """Whether NumPy itself, and so the buffer protocol, lacks the type."""
    return 0 < dtype.bits < 8 or dtype.startswith(("bfloat", "float8"))


_NUMPYS_OWN = {
    dtype
    for dtype in dtypes()
    if dtype.bits and dtype.block_length == 1 and not needs_ml_dtypes(dtype)
}


def to_numpy(tensor: Tensor, copy: bool) -> NDArray[Any]:
    import numpy

    dtype = tensor.dtype
    if dtype in _NUMPYS_OWN and not copy:
        return numpy.asarray(memoryview(tensor))
    if tensor.is_quantized or not tensor.has_data or (tensor.is_sparse and not copy):
        memoryview(tensor)  # Raises with the reason, whatever the type.
    if tensor.is_sparse or dtype in _NUMPYS_OWN:
        return to_numpy(tensor.to_dense(), copy=0 < dtype.bits < 8)
    if dtype == "string":
        if not copy:
            raise ValueError("NumPy holds strings as objects, so it needs numpy(copy=True)")
        return numpy.array(_lists.to_values(tensor), object).reshape(tensor.shape)
    if dtype.block_length > 1:
        raise BufferError(
            f'NumPy has no {dtype}: astype("float32") gives the values, view("uint8") the bytes'
        )
    scalar_type: type[numpy.generic] = getattr(importlib.import_module("ml_dtypes"), dtype)
    bits = tensor.view(f"uint{dtype.bits}")
    if dtype.bits >= 8:
        return to_numpy(bits, copy).view(scalar_type)
    if not copy:
        raise ValueError(
            f"NumPy gives each {dtype} a whole byte, so it needs a copy: use numpy(copy=True)"
        )
    return to_numpy(bits.astype("uint8"), copy=False).view(scalar_type)
