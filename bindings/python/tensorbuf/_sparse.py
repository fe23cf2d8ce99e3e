"""Sparse tensors from their values, and to and from SciPy, which is imported only when needed."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

from . import _convert, _making, _parameters

if TYPE_CHECKING:
    from ._making import Shape
    from ._parameters import Sparsity
    from ._tensor import Tensor


def sparse(values: object, shape: Shape, sparsity: Sparsity) -> Tensor:
    """A sparse tensor that stores `values`, and shares their memory if it is contiguous."""
    stored = _convert.values_of(values, None)
    if stored.is_quantized or stored.is_sparse:
        raise ValueError("values must be plain numbers; quantize the result with with_quantization")
    if not stored.is_contiguous:
        stored = stored.copy()
    tensor = _making.make(shape, stored.dtype, stored.storage, stored.offset, sparsity=sparsity)
    if (count := tensor.raw_view().size) != stored.size:
        raise ValueError(f"the sparsity stores {count} values, but there are {stored.size}")
    return tensor


def is_scipy(source: object) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(source))


def from_scipy(matrix: Any, /) -> Tensor:  # noqa: ANN401
    """A sparse tensor from a SciPy matrix. It shares the values of one in canonical CSR form."""
    if not is_scipy(matrix) or matrix.ndim != 2:
        raise TypeError(f"expected a SciPy sparse matrix with 2 axes, not {type(matrix).__name__}")
    if matrix.format != "csr" or not matrix.has_canonical_format:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    rows = _parameters.SparseLevel(matrix.shape[0])
    columns = _parameters.SparseLevel(segments=matrix.indptr, indices=matrix.indices[: matrix.nnz])
    return sparse(matrix.data[: matrix.nnz], matrix.shape, _parameters.Sparsity([rows, columns]))


def to_scipy(tensor: Tensor) -> Any:  # noqa: ANN401
    csr_array = importlib.import_module("scipy.sparse").csr_array
    if tensor.ndim != 2:
        raise ValueError(f"CSR has 2 axes, not {tensor.ndim}")
    sparsity = tensor.sparsity
    if sparsity is not None and sparsity.traversal_order == (0, 1) and not tensor.is_quantized:
        rows, columns = sparsity.levels
        if rows.segments is None and columns.segments is not None:
            values = tensor.raw_view().numpy()
            return csr_array((values, columns.indices, columns.segments), shape=tensor.shape)
    return csr_array(tensor.numpy(copy=True))
