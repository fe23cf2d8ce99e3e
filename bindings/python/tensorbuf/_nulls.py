"""Refusing the missing values of columns and tables, which NumPy would be given as NaN."""

from __future__ import annotations

import sys
from typing import Any

from . import _native
from ._loaded import is_instance


def is_columnar(kind: type) -> bool:
    """Whether it is a type of pandas, or speaks Arrow's protocol for streams."""
    return hasattr(kind, "isna") or hasattr(kind, "__arrow_c_stream__")


def refuse(source: object) -> None:
    item = _first_null(source) if is_columnar(type(source)) else None
    if item is not None:
        raise BufferError(f"item {item} is null, which a tensor cannot hold")


def _first_null(source: Any) -> int | None:  # noqa: ANN401
    # pandas is asked itself, since its Arrow export needs pyarrow and takes NaN for null.
    if is_instance(source, "pandas", "DataFrame"):
        nullable = [at for at, dtype in enumerate(source.dtypes) if _is_nullable(dtype)]
        items = [_first_null(source.iloc[:, at]) for at in nullable]
        return min((item for item in items if item is not None), default=None)
    dtype = getattr(source, "dtype", None)
    if is_instance(dtype, "pandas.api.extensions", "ExtensionDtype"):
        missing = sys.modules["numpy"].flatnonzero(source.isna())
        return int(missing[0]) if len(missing) and _is_nullable(dtype) else None
    if is_instance(dtype, "numpy", "dtype") or not hasattr(source, "__arrow_c_stream__"):
        return None
    return _native.first_null(source.__arrow_c_stream__())


def _is_nullable(dtype: Any) -> bool:  # noqa: ANN401
    """False for NumPy's types, and for pandas' floats whose NaN is just NaN."""
    if is_instance(dtype, "numpy", "dtype"):
        return False
    return dtype.kind not in "fc" or dtype.na_value is sys.modules["pandas"].NA
