import numpy as np
import pytest
import tensorbuf as tb
import tensorflow as tf
from support import NUMPY_TYPES, each_type, sample

SHARED_TYPES = [*NUMPY_TYPES, "bfloat16"]
COPIED_TYPES = ["float8_e4m3fn", "float8_e5m2", "int4", "uint4"]


def check_sharing_is_refused(theirs):
    for share in (tb.asarray, tb.from_dlpack):
        with pytest.raises(BufferError, match=theirs.dtype.name):
            share(theirs)


@each_type(SHARED_TYPES)
def test_a_constant_is_shared_read_only(dtype):
    theirs = tf.constant(sample(dtype))
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.tolist()) == (dtype, sample(dtype).tolist())
    with pytest.raises(ValueError, match="read-only"):
        tensor[0] = 0
    assert tb.from_dlpack(theirs, writable=True).address == tensor.address


@each_type(COPIED_TYPES)
def test_types_that_it_cannot_export_are_copied(dtype):
    theirs = tf.constant(sample(dtype))
    np.testing.assert_array_equal(tb.array(theirs).numpy(copy=True), sample(dtype), strict=True)
    check_sharing_is_refused(theirs)


@pytest.mark.parametrize("strings", [[[b"a", b""], [b"\xff", b"b\0"]], b"one\0", []])
def test_strings_are_copied(strings):
    theirs = tf.constant(strings, tf.string)
    tensor = tb.array(theirs)
    assert (tensor.dtype, tensor.tolist()) == ("string", strings)
    tensor[...] = tf.Variable(theirs)
    assert tensor.tolist() == strings
    check_sharing_is_refused(theirs)


def test_strings_are_saved(tmp_path):
    tb.save(tmp_path / "a.npy", tf.constant(["a", "bc"]))
    assert np.load(tmp_path / "a.npy").tolist() == [b"a", b"bc"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: tf.Variable(1.0).handle,
        lambda: tf.data.experimental.to_variant(tf.data.Dataset.range(2)),
        lambda: tf.constant([1], tf.qint8),
    ],
    ids=["resource", "variant", "qint8"],
)
def test_tensors_without_plain_values_are_refused(make):
    theirs = make()
    with pytest.raises(TypeError, match=theirs.dtype.name):
        tb.array(theirs)
    check_sharing_is_refused(theirs)


@each_type(SHARED_TYPES + COPIED_TYPES)
def test_its_dtypes_name_ours(dtype):
    theirs = tf.as_dtype(sample(dtype).dtype)
    assert tb.zeros(2, theirs).dtype.name == dtype
    assert tb.array(["a"], tf.string).dtype == tf.string
