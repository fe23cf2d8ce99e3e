"""Sparse tensors from their values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _convert, _making, _pytorch, _scipy

if TYPE_CHECKING:
    from ._making import Shape
    from ._sparsity import Sparsity
    from ._tensor import Tensor


def sparse(values: object, shape: Shape, sparsity: Sparsity) -> Tensor:
    """A sparse tensor that stores `values`, and shares their memory if it is contiguous."""
    stored = _convert.values_of(values, None)
    if stored.is_quantized or stored.is_sparse:
        raise ValueError("values must be plain numbers; quantize the result with with_quantization")
    if not stored.is_contiguous:
        stored = stored.copy()
    elif _pytorch.is_tensor(values):
        _pytorch.forbid_resizing(values)
    tensor = _making.make(shape, stored.dtype, stored.storage, stored.offset, sparsity=sparsity)
    if (count := tensor.raw_view().size) != stored.size:
        raise ValueError(f"the sparsity stores {count} values, but there are {stored.size}")
    return tensor


def from_scipy(matrix: Any, /) -> Tensor:  # noqa: ANN401
    """A sparse tensor from a SciPy matrix. It shares the values of one in canonical CSR form."""
    return _scipy.from_matrix(matrix, lambda values: _convert.values_of(values, None))
