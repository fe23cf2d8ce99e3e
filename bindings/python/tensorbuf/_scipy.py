"""Sparse tensors to and from SciPy, which is imported only when needed."""

from __future__ import annotations

import importlib
import sys
from array import array
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._dtype import kind_of
from ._native import SPARSE_LEVEL_CSR, SPARSE_LEVEL_DENSE
from ._parameters import integers
from ._storage import tensor_over

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ._sparsity import Sparsity
    from ._tensor import Tensor


def is_matrix(source: object) -> bool:
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and bool(issparse(source))


def from_matrix(matrix: Any, from_numpy: Callable[[object], Tensor]) -> Tensor:  # noqa: ANN401
    if not is_matrix(matrix) or matrix.ndim != 2:
        raise TypeError(f"expected a SciPy sparse matrix with 2 axes, not {type(matrix).__name__}")
    if matrix.format != "csr" or not matrix.has_canonical_format:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    segments = integers(from_numpy(matrix.indptr), "i", "segments").tobytes()
    indices = integers(from_numpy(matrix.indices[: matrix.nnz]), "i", "indices").tobytes()
    levels = (
        (SPARSE_LEVEL_DENSE, matrix.shape[0], b"", b""),
        (SPARSE_LEVEL_CSR, 0, segments, indices),
    )
    stored = from_numpy(matrix.data[: matrix.nnz])
    if not stored.is_contiguous:
        stored = stored.copy()
    sparsity = array("i", (0, 1)).tobytes(), b"", levels
    return tensor_over(stored.storage, matrix.shape, stored.dtype, stored.offset, None, sparsity)


def to_matrix(tensor: Tensor) -> Any:  # noqa: ANN401
    csr_array = importlib.import_module("scipy.sparse").csr_array
    if tensor.ndim != 2:
        raise ValueError(f"CSR has 2 axes, not {tensor.ndim}")
    if tensor.dtype == "string":
        raise ValueError("SciPy cannot hold strings")
    if tensor.is_quantized:
        raise BufferError(
            "the tensor is quantized, and SciPy cannot hold its scales: dequantize it"
        )
    sparsity = tensor.sparsity
    if sparsity is None or tensor.dtype == "float8_e8m0fnu":  # Its zero bits do not stand for 0.
        return csr_array(_for_scipy(tensor))
    values = _for_scipy(tensor.raw_view())
    rows, columns, *_ = sparsity.levels
    if (
        sparsity.traversal_order == (0, 1)
        and rows.segments is None
        and columns.segments is not None
    ):
        return csr_array((values, columns.indices, columns.segments), shape=tensor.shape)
    matrix = csr_array((values, _coordinates(sparsity)), shape=tensor.shape)
    matrix.eliminate_zeros()
    return matrix


def _for_scipy(values: Tensor) -> NDArray[Any]:
    """Shared if SciPy has the type, and otherwise widened with no loss."""
    dtype = values.dtype
    if kind_of(dtype) == "float" and dtype not in ("float32", "float64"):
        values = values.astype("float32")
    elif 0 < dtype.bits < 8:
        values = values.astype(f"{kind_of(dtype)}8")
    return values.numpy()


def _coordinates(sparsity: Sparsity) -> tuple[NDArray[Any], NDArray[Any]]:
    """The row and the column of each of a matrix's stored values."""
    import numpy

    coordinates = numpy.zeros((2, 1), "int64")
    axes = (0, 1, *sparsity.block_map)
    for level, walked in zip(sparsity.levels, sparsity.traversal_order, strict=True):
        if level.segments is None:
            indices = numpy.tile(numpy.arange(level.dense_size), coordinates.shape[1])
            coordinates = coordinates.repeat(level.dense_size, axis=1)
        else:
            indices = numpy.asarray(level.indices)
            coordinates = coordinates.repeat(numpy.diff(level.segments), axis=1)
        # An axis is walked before its block, and its coordinate is 0 until then.
        coordinates[axes[walked]] = coordinates[axes[walked]] * level.dense_size + indices
    return coordinates[0], coordinates[1]
