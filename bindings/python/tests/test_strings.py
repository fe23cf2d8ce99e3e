"""String tensors."""

import struct

import numpy as np
import pyarrow as pa
import pytest
import tensorbuf as tb

AWKWARD = [b"", b"a\0b", bytes(range(250)) * 4]
WORDS = [["a", "bé", ""], ["cd", "e", "fgh"]]


def test_exact_bytes_outlive_the_first_handle():
    with tb.array(AWKWARD) as first:
        t = tb.Tensor.retain(first.handle)
    assert (t.dtype, t.tolist(), t[1].item()) == ("string", AWKWARD, b"a\0b")
    assert len(repr(t)) < 250 and r"b'', b'a\x00b'" in repr(t)
    assert tb.from_proto(t.to_proto()).tolist() == AWKWARD


@pytest.mark.parametrize("dtype", ["U", "S", "O", "T"])
def test_numpy_both_ways_and_views(dtype):
    expected = np.char.encode(WORDS)
    source = expected if dtype == "S" else np.array(WORDS, dtype)
    t = tb.array(source.T).T
    for key in (..., 1, (slice(None), slice(None, None, -2)), (1, 2, ...), (None, slice(0))):
        got = t[key].numpy(copy=True)
        assert (got.shape, got.tolist()) == (expected[key].shape, expected[key].tolist())
    assert np.array(t).dtype == object
    for needs_copy in (lambda: np.asarray(t), lambda: tb.asarray(source)):
        with pytest.raises((ValueError, TypeError), match="cop"):
            needs_copy()


def test_scalars_and_empty_lists():
    assert tb.array("é").item() == tb.array("é".encode(), "string").item() == b"\xc3\xa9"
    assert (tb.array([[]], str).shape, tb.array(b"ab").tolist()) == ((1, 0), [97, 98])
    for mixed in (["a", 1], [1, "a"], np.array([None])):
        with pytest.raises(TypeError):
            tb.array(mixed)
    with pytest.raises((ValueError, NotImplementedError), match="string"):
        tb.array(["1"], "int8")


def test_assignment_fills_the_room():
    t = tb.dataless(3, "string").allocate(capacity=6)
    assert t.tolist() == [b""] * 3
    t[...] = "ab"
    with pytest.raises(ValueError):
        t[...] = "abc"
    assert t.tolist() == [b"ab"] * 3
    assert t.raw_view().tobytes() == struct.pack("4q", 0, 2, 4, 6) + b"ababab"


def test_allocating_keeps_the_room():
    t = tb.empty(2, "string", capacity=100)
    assert (t.allocate().capacity, t.allocate(capacity=0).capacity) == (100, 0)


@pytest.mark.parametrize("options", [{}, {"saturate": True}, {"max_threads": 1}])
def test_a_copy_has_room_for_repeated_strings(options):
    repeated = tb.array(["abcd"]).broadcast_to((2,))
    assert repeated.astype("string", **options).tolist() == [b"abcd", b"abcd"]
    with pytest.raises(ValueError, match="scales"):
        repeated.astype("string", scale=2, **options)


def test_arrow():
    t = tb.array(AWKWARD)
    assert pa.array(t).equals(pa.array(AWKWARD, pa.large_binary()))
    assert pa.array(t).buffers()[1].address == t.raw_view().address
    text = pa.array(tb.array(WORDS[0]).to_arrow(utf8=True))
    assert text.equals(pa.array(WORDS[0], pa.large_string()))
    assert tb.array(pa.array(WORDS[1])[1:]).tolist() == [b"e", b"fgh"]
    with pytest.raises(BufferError):
        tb.asarray(text)


def test_tflites_encoding():
    encoded = struct.pack("<4i", 2, 16, 16, 19) + b"a\0b"
    assert tb.array(AWKWARD[:2]).to_tflite_strings() == encoded
    assert tb.from_tflite_strings(encoded, (1, 2)).tolist() == [AWKWARD[:2]]
    with pytest.raises(ValueError):
        tb.from_tflite_strings(encoded[:-1], 2)


def test_npy(tmp_path):
    tb.save(tmp_path / "a.npy", WORDS)
    assert np.load(tmp_path / "a.npy").tolist() == np.char.encode(WORDS).tolist()
    np.save(tmp_path / "b.npy", WORDS)
    assert tb.open(tmp_path / "b.npy")["arr_0"].tolist() == np.char.encode(WORDS).tolist()
