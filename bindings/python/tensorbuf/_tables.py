"""The values of a table, whose columns NumPy promotes to one type."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from numpy.typing import NDArray

_EXACT_IN_FLOAT64 = 2**53


def check_integers_kept(table: Any, values: NDArray[Any]) -> None:  # noqa: ANN401
    """`table` is of pandas, polars or pyarrow."""
    import numpy

    if values.ndim != 2 or values.dtype.kind not in "fc" or not hasattr(table, "columns"):
        return
    is_large = abs(values) >= _EXACT_IN_FLOAT64
    for at in map(int, numpy.flatnonzero(is_large.any(axis=0))):
        column = numpy.asarray(_column(table, at))[is_large[:, at]]
        if column.dtype.kind in "iu" and column.tolist() != values[is_large[:, at], at].tolist():
            raise ValueError(
                f"column {at} has integers that {values.dtype}, the table's common type, would "
                "round; take the columns one by one"
            )


def _column(table: Any, at: int) -> object:  # noqa: ANN401
    if hasattr(table, "iloc"):
        return table.iloc[:, at]
    return table.to_series(at) if hasattr(table, "to_series") else table.column(at)
