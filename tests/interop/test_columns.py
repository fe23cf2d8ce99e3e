"""The columns and tables of pyarrow, pandas and polars."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest
import tensorbuf as tb

NULLABLE_DTYPES = ["Int64", "UInt8", "Float32", "category", "int64[pyarrow]", "double[pyarrow]"]
MAKERS = {
    "chunked": lambda v: pa.chunked_array([v[:1], v[1:]], pa.int64()),
    "chunked floats": lambda v: pa.chunked_array([v], pa.float32()),
    "chunked slice": lambda v: pa.chunked_array([[None] * 9 + v + [None]])[9:-1],
    "dictionary": lambda v: pa.chunked_array([v]).dictionary_encode(),
    "null in a dictionary": lambda v: pa.chunked_array([v]).dictionary_encode("encode"),
    "runs": lambda v: pc.run_end_encode(pa.chunked_array([[None, None, *v]]))[2:],
    "table": lambda v: pa.table({"a": [5, 6, 7], "b": v}),
    "polars": pl.Series,
    "polars rows": lambda v: pl.Series([[0, n] for n in v], dtype=pl.Array(pl.Int64, 2)),
    "polars frame": lambda v: pl.DataFrame({"a": [5, 6, 7], "b": v}),
    **{dtype: lambda v, dtype=dtype: pd.Series(v, dtype=dtype) for dtype in NULLABLE_DTYPES},
    "pandas array": lambda v: pd.array(v, "Int64"),
    "pandas index": lambda v: pd.Index(v, dtype="Int64"),
    "pandas frame": lambda v: pd.DataFrame({"a": pd.array(v, "Int64")}),
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@each_maker
def test_a_null_gets_the_error_of_a_plain_array(make, tmp_path):
    with pytest.raises(BufferError) as plain:
        tb.array(pa.array([1, 2, None]))
    theirs = make([1, 2, None])
    for copy in (
        tb.array,
        lambda source: tb.array(source, "float64"),
        lambda source: tb.array([source, source]),
        lambda source: tb.array([[1, 2, 3], source]),
        lambda source: tb.save(tmp_path / "a.npy", source),
        tb.zeros(3, "float32").copy_from,
    ):
        with pytest.raises(BufferError) as refusal:
            copy(theirs)
        assert str(refusal.value).endswith(str(plain.value).removeprefix("TB_FromArrow: "))


@each_maker
def test_with_no_null_the_values_are_numpys(make):
    theirs = make([1, 2, 3])
    np.testing.assert_array_equal(tb.array(theirs).numpy(), np.asarray(theirs), strict=True)


@pytest.mark.parametrize(
    "theirs",
    [
        pa.chunked_array([["a", None]]),
        pa.chunked_array([[True, None]]),
        pa.chunked_array([[None]]),
        pl.Series(["a", None]),
        pl.Series([None]),
        pd.Series(["a", None]),
        pd.Series([True, None], dtype="boolean"),
    ],
)
def test_nulls_among_other_types_are_refused(theirs):
    with pytest.raises(BufferError, match="is null"):
        tb.array(theirs)


@pytest.mark.parametrize(
    "make",
    [
        pd.Series,
        pd.Index,
        pd.DataFrame,
        pd.arrays.SparseArray,
        lambda v: pd.Series(v).array,
        pl.Series,
        lambda v: pa.chunked_array([v]),
    ],
)
def test_nan_is_a_value(make):
    theirs = make([1.5, np.nan])
    np.testing.assert_array_equal(tb.array(theirs).numpy(), np.asarray(theirs), strict=True)


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame])
def test_a_tables_integers_are_not_rounded(make):
    assert tb.array(make({"x": [1e300], "id": [2**60]})).tolist() == [[1e300, 2**60]]
    with pytest.raises(ValueError, match="column 1"):
        tb.array(make({"x": [0.5], "id": [2**53 + 1]}))
