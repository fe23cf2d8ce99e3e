"""take, concatenate and stack."""

import numpy as np
import pytest
import tensorbuf as tb

TABLE = np.random.default_rng(0).standard_normal((9, 5)).astype("float32")


@pytest.mark.parametrize("indices", [3, [], [[8, 0], [-1, 2]], range(4), np.uint8([1, 1])])
def test_take_equals_numpy(indices):
    expected = TABLE.take(np.array(indices, int), 0)
    np.testing.assert_array_equal(tb.asarray(TABLE).take(indices), expected, strict=True)
    halves = tb.asarray(TABLE.T).take(indices, -1, dtype="float16")
    np.testing.assert_array_equal(halves, TABLE.T.take(np.array(indices, int), -1).astype("e"))


def test_out_is_written_and_returned():
    values = np.zeros((2, 5), "int8")
    out = tb.asarray(values)
    assert tb.asarray(TABLE * 1000).take([1, 0], out=out, saturate=True) is out
    np.testing.assert_array_equal(values, (TABLE * 1000)[[1, 0]].clip(-128, 127).astype("int8"))
    assert tb.stack([[1, 2, 3], []], padding=-1, out=out) is out
    assert values.tolist() == [[1, 2, 3, -1, -1], [-1] * 5]


def test_parts_of_every_kind():
    parts = [TABLE, TABLE[::-1], TABLE.astype(">f4"), tb.asarray(TABLE), np.asfortranarray(TABLE)]
    for axis in 0, -1:
        np.testing.assert_array_equal(tb.stack(iter(parts), axis), np.stack(parts, axis))
        np.testing.assert_array_equal(tb.concatenate(parts, axis), np.concatenate(parts, axis))
    assert tb.stack([[], [4, 5]], padding=0).tolist() == [[0, 0], [4, 5]]
    assert tb.stack([["a", "b"], ["c"]], padding="").tolist() == [[b"a", b"b"], [b"c", b""]]


@pytest.mark.parametrize("dtype", [None, "float16", "int8"])
@pytest.mark.parametrize("shape", [(), (0,), (3, 40)])
def test_an_array_of_arrays(dtype, shape):
    rows = [np.full(shape, number, "float32") for number in (1, 2)]
    np.testing.assert_array_equal(tb.array(rows, dtype), np.array(rows, dtype), strict=True)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda t: t.take([0, 9]), IndexError, r"indices\[1\] is 9"),
        (lambda t: t.take([0.5]), ValueError, "integers"),
        (lambda t: t.take(0, 2**40), ValueError, "axis"),
        (lambda t: t.take(0, out=TABLE[0]), TypeError, "out must be a Tensor"),
        (lambda t: t.take(0, out=t, dtype="int8"), ValueError, "not both"),
        (lambda t: tb.stack([t, t[1:]]), ValueError, "pad"),
        (lambda t: tb.stack([]), ValueError, "no tensors"),
        (lambda t: tb.stack([np.uint8([1])], padding=-1), OverflowError, "-1"),
        (lambda t: tb.stack([[300]], dtype="uint8"), OverflowError, "300"),
        (lambda t: tb.array([np.int64([300])], "uint8"), OverflowError, "300"),
        (lambda t: tb.stack([TABLE, np.ma.masked_less(TABLE, 0)]), ValueError, "masked"),
    ],
)
def test_mistakes_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(tb.array(TABLE))
