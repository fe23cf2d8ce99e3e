"""Sparse tensors from their values, and to and from SciPy, which is imported only when needed."""

from __future__ import annotations

import importlib
import sys
from typing import TYPE_CHECKING, Any

from . import _convert, _making, _pytorch, _sparsity
from ._dtype import kind_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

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


def is_scipy(source: object) -> bool:
    issparse = getattr(sys.modules.get("scipy.sparse"), "issparse", None)
    return issparse is not None and bool(issparse(source))


def from_scipy(matrix: Any, /) -> Tensor:  # noqa: ANN401
    """A sparse tensor from a SciPy matrix. It shares the values of one in canonical CSR form."""
    if not is_scipy(matrix) or matrix.ndim != 2:
        raise TypeError(f"expected a SciPy sparse matrix with 2 axes, not {type(matrix).__name__}")
    if matrix.format != "csr" or not matrix.has_canonical_format:
        matrix = matrix.tocsr(copy=True)
        matrix.sum_duplicates()
    rows = _sparsity.SparseLevel(matrix.shape[0])
    columns = _sparsity.SparseLevel(segments=matrix.indptr, indices=matrix.indices[: matrix.nnz])
    return sparse(matrix.data[: matrix.nnz], matrix.shape, _sparsity.Sparsity([rows, columns]))


def to_scipy(tensor: Tensor) -> Any:  # noqa: ANN401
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
