"""Sparse tensors, against SciPy and against a plain walk through the levels."""

import ctypes

import numpy as np
import pytest
import scipy.sparse
from files import fails
from layouts import Layout, distinct_strides, pick, random_bytes
from library import (
    FAILED_PRECONDITION,
    INVALID_ARGUMENT,
    OUT_OF_RANGE,
    UNKNOWN,
    SparseLevel,
    c_array,
    csr_level,
    dense_level,
    quantization,
    sparsity,
)
from reference import assert_same_bits, convert, dtypes, random_values

SEGMENTS, INDICES = [0, 2, 3], [0, 2, 1]
VALUES = np.array([1, 2, 3], np.int8)
DENSE = np.array([[1, 0, 2], [0, 3, 0]], np.int8)


def csr(segments=SEGMENTS, indices=INDICES):
    return [dense_level(2), csr_level(segments, indices)]


def random_structure(rng):
    """A shape, its sparsity, and the position in the dense tensor of each stored value."""
    rank = int(rng.integers(1, 4))
    block_map = rng.permutation(rank)[: rng.integers(rank + 1)].tolist()
    order = [*rng.permutation(rank), *(rank + rng.permutation(len(block_map)))]
    sizes = [*rng.choice(5, rank, p=[0.04] + [0.24] * 4), *rng.integers(1, 4, len(block_map))]
    block_lengths = np.ones(rank, int)
    block_lengths[block_map] = sizes[rank:]

    levels, positions = [], [np.zeros(rank, int)]
    for axis in order:
        is_dense = rng.random() < 0.5
        kept = [np.flatnonzero(is_dense | (rng.random(sizes[axis]) < 0.6)) for _ in positions]
        if is_dense:
            levels.append(dense_level(sizes[axis]))
        else:
            segments = np.cumsum([0, *map(len, kept)])
            dense_size = sizes[axis] if axis >= rank or rng.random() < 0.5 else 0
            levels.append(csr_level(segments, [c for each in kept for c in each], dense_size))
        unit = np.eye(rank, dtype=int)
        step = unit[axis] * block_lengths if axis < rank else unit[block_map[axis - rank]]
        positions = [p + c * step for p, each in zip(positions, kept, strict=True) for c in each]
    return (sizes[:rank] * block_lengths).tolist(), sparsity(levels, order, block_map), positions


def test_any_structure_gives_the_values_of_its_walk(tb, rng):
    for _ in range(200):
        shape, structure, positions = random_structure(rng)
        dtype = pick(rng, dtypes("int4 uint8 float16 int32 float64"))
        values = random_values(rng, dtype, (len(positions),))
        expected = np.zeros(shape, dtype)
        for position, value in zip(positions, values, strict=True):
            expected[tuple(position)] = value

        tensor = tb.sparse(values, shape, structure)
        assert_same_bits(tb.array(tb.make(tb.CloneTensor, tensor, 0, 0)), expected)
        assert_same_bits(tb.array(tb.make(tb.RawView, tensor)), values)
        layout = Layout(np.dtype(np.int64), shape, distinct_strides(rng, shape))
        target = layout.over(random_bytes(rng, layout.end))
        tb.CopyTensor(tb.wrap(target), tensor, 0)
        assert_same_bits(target, convert(expected, target.dtype))

        # Describing gives back all that making needs.
        again = tb.make(tb.NewTensorFromSpec, tb.spec(tensor), tb.make(tb.TensorStorage, tensor))
        assert_same_bits(tb.array(tb.clone(again, dtype)), expected)


def test_scipy_csr_csc_and_bsr(tb, rng):
    matrix = scipy.sparse.random_array((60, 42), density=0.05, dtype=np.float32, rng=rng)
    rows, columns, blocks = matrix.tocsr(), matrix.tocsc(), matrix.tobsr((4, 3))
    for form, outer, inner, order, block_map in [
        (rows, 60, [], [0, 1], []),
        (columns, 42, [], [1, 0], []),
        (blocks, 15, [4, 3], [0, 1, 2, 3], [0, 1]),
    ]:
        form.sort_indices()
        levels = [
            dense_level(outer),
            csr_level(form.indptr, form.indices),
            *map(dense_level, inner),
        ]
        tensor = tb.sparse(form.data, matrix.shape, sparsity(levels, order, block_map))
        assert_same_bits(tb.array(tb.clone(tensor, np.float32)), matrix.toarray())


def test_reading_and_saving_give_the_dense_tensor(tb, tmp_path):
    tensor = tb.sparse(VALUES, [2, 3], sparsity(csr()))
    assert (tb.TensorElementCount(tensor), tb.TensorByteSize(tensor)) == (6, 6)
    assert tb.spec(tensor).data is tb.TensorData(tensor) is tb.TensorMutableData(tensor) is None
    for length in range(7):
        out = ctypes.create_string_buffer(b"x" * 6, 6)
        tb.TensorRead(tensor, out, length)
        assert out.raw == DENSE.tobytes()[:length].ljust(6, b"x")
    renamed = ctypes.c_uint64(tb.make(tb.Rename, tensor, b"w"))
    tb.SaveFile(bytes(tmp_path / "a.npz"), renamed, 1, 0)
    with np.load(tmp_path / "a.npz") as saved:
        assert_same_bits(saved["w"], DENSE)


def test_elements_that_are_left_out_are_zero_bits_even_if_quantized(tb):
    parameters = quantization([0.5, 2], [1, -1])
    tensor = tb.sparse(VALUES, [2, 3], sparsity(csr()), quantization=parameters)
    expected = (DENSE - [[1], [-1]]) * [[0.5], [2]]
    assert_same_bits(tb.array(tb.clone(tensor, np.float64)), expected)


def test_a_copy_may_overwrite_the_stored_values(tb):
    memory = np.array([1, 2, 3, 9, 9, 9], np.int8)
    tensor = tb.sparse(memory[:3], [2, 3], sparsity(csr()))
    tb.CopyTensor(tb.wrap(memory.reshape(2, 3)), tensor, 0)
    assert_same_bits(memory.reshape(2, 3), DENSE)


def test_a_huge_tensor_costs_only_what_it_stores(tb):
    levels = [csr_level([0, 1], [2**31 - 2]), csr_level([0, 1], [7])]
    tensor = tb.tensor(np.int8, [2**31 - 1, 2**30], sparsity=sparsity(levels))
    assert tb.shape(tb.make(tb.RawView, tensor)) == (1,)
    out = ctypes.create_string_buffer(b"xxxx", 4)
    tb.TensorRead(tensor, out, 4)
    assert out.raw == bytes(4)


def test_it_is_not_written_exported_or_viewed_in_another_shape(tb):
    tensor = tb.sparse(VALUES.copy(), [2, 3], sparsity(csr()), signature=[UNKNOWN, 3])
    scratch = ctypes.create_string_buffer(80)
    for function, *arguments in [
        (tb.CopyTensor, tensor, tb.wrap(DENSE), 0),
        (tb.TensorWrite, tensor, scratch, 6),
        (tb.ToDLPack, tensor, ctypes.c_void_p()),
        (tb.ToArrow, tensor, 0, scratch, ctypes.create_string_buffer(80)),
        (tb.make, tb.Reshape, tensor, c_array([6]), 1),
        (tb.make, tb.Transpose, tensor, None, 0),
        (tb.make, tb.Slice, tensor, 0, 0, 1, 1),
        (tb.make, tb.Index, tensor, 0, 0),
        (tb.make, tb.Broadcast, tensor, c_array([2, 2, 3]), 3),
        (tb.make, tb.Bitcast, tensor, tb.type_id(np.uint8)),
        (tb.make, tb.Resize, tensor, c_array([4, 3]), 2),
    ]:
        with fails(FAILED_PRECONDITION, "sparse"):
            function(*arguments)


def blocked(*sizes, order=None, block_map=(1,)):
    return sparsity([dense_level(size) for size in sizes], order, block_map)


@pytest.mark.parametrize(
    ("field", "structure"),
    [
        ("level_count", sparsity([dense_level(2)])),
        ("level_count", blocked(2, 3)),
        ("traversal_order", sparsity(csr(), [0, 0])),
        ("traversal_order", sparsity(csr(), [0, 2])),
        ("traversal_order", sparsity(csr(), [-1, 1])),
        ("traversal_order", blocked(2, 3, 1, order=[0, 2, 1])),
        ("block_map", blocked(2, 1, 3, block_map=[2])),
        ("block_map", blocked(2, 1, 3, block_map=[-1])),
        ("block_map", blocked(2, 1, 3, 1, block_map=[1, 1])),
        ("levels[2].dense_size", blocked(2, 1, 2)),
        ("levels[2].dense_size", blocked(2, 3, 0)),
        ("levels[1].dense_size", blocked(2, 3, 3)),
        ("levels[0].dense_size", sparsity([dense_level(-2), dense_level(3)])),
        ("levels[1].dense_size", sparsity([dense_level(2), csr_level(SEGMENTS, INDICES, 4)])),
        ("levels[1].format", sparsity([dense_level(2), SparseLevel(2, 3)])),
        ("levels[1].segment_count", sparsity(csr([0, 3]))),
        ("levels[1].segments", sparsity([dense_level(2), SparseLevel(1, 0, None, 3)])),
        ("levels[1].segments", sparsity(csr([1, 2, 3]))),
        ("levels[1].segments", sparsity(csr([0, 4, 3]))),
        ("levels[1].segments", sparsity(csr([0, -1, 3]))),
        ("levels[1].segments", sparsity(csr([0, 2, 2]))),
        ("levels[1].indices", sparsity(csr(indices=[0, 3, 1]))),
        ("levels[1].indices", sparsity(csr(indices=[-1, 2, 1]))),
        ("levels[1].indices", sparsity(csr(indices=[2, 2, 1]))),
        ("levels[1].indices", sparsity(csr(indices=[2, 0, 1]))),
    ],
)
def test_an_inconsistent_field_is_named(tb, field, structure):
    with fails(INVALID_ARGUMENT, field):
        tb.sparse(DENSE, [2, 3], structure)


def test_the_storage_must_hold_the_stored_values(tb):
    with fails(OUT_OF_RANGE):
        tb.sparse(VALUES[:2], [2, 3], sparsity(csr()))
