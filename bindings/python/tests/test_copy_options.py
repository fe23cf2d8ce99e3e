"""Scales and biases, the cap on threads, and the pool."""

import numpy as np
import pytest
import tensorbuf as tb

IMAGE = np.random.default_rng(0).integers(0, 256, (5, 7, 3), "uint8")
PER_CHANNEL = np.float32([0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    ("scale", "bias"), [(PER_CHANNEL, -PER_CHANNEL), (0.3, PER_CHANNEL), (0.3, None), (None, 2)]
)
def test_scale_and_bias_equal_numpy(scale, bias):
    expected = IMAGE * np.float32(1 if scale is None else scale)
    expected += np.float32(0 if bias is None else bias)
    t = tb.asarray(IMAGE).with_name("x").astype("float32", scale=scale, bias=bias, axis=-1)
    assert (t.name, t.tolist()) == ("x", expected.tolist())
    planes = tb.empty((3, 5, 7), "float32")
    planes.copy_from(IMAGE.transpose(2, 0, 1), scale=scale, bias=bias, axis=0, max_threads=1)
    assert planes.tolist() == expected.transpose(2, 0, 1).tolist()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"scale": [1, 2, 3]}, "needs an axis"),
        ({"scale": [1, 2], "axis": 2}, "count"),
        ({"scale": [1, 2, 3], "bias": [1, 2], "axis": 2}, "bias has 2"),
        ({"bias": []}, "bias has 0"),
        ({"scale": 1, "axis": 3}, "axis 3"),
        ({"max_threads": 0}, "max_threads"),
    ],
)
def test_bad_options_are_named(options, words):
    with pytest.raises(ValueError, match=words):
        tb.asarray(IMAGE).astype("float32", **options)


def test_the_thread_cap():
    default = tb.max_threads()
    tb.set_max_threads(1)
    assert tb.max_threads() == 1
    tb.set_max_threads(None)
    assert tb.max_threads() == default


def test_a_pool_reuses_its_blocks():
    pool = tb.Allocator.pool(2**23)
    with tb.empty(2**22, "uint8", allocator=pool) as first:
        first[...] = 7
        address = first.address
    elsewhere = tb.empty(2**22, "uint8")
    second = tb.zeros(2**22, "uint8", allocator=pool)
    assert second.address == address != elsewhere.address and not second.numpy().any()


def test_a_read_only_copy_is_a_constant():
    t = tb.asarray(IMAGE).copy(readonly=True)
    assert (t.readonly, t.storage.allocation_type, t.tolist()) == (
        True,
        "persistent_read_only",
        IMAGE.tolist(),
    )
