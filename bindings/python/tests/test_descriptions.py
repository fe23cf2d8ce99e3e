"""Signatures, variables, quantization, sparsity, dataless tensors, arenas and protos."""

import copy
import itertools
import pickle
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
import scipy.sparse
import tensorbuf as tb

PER_CHANNEL = tb.Quantization([0.5, 2, 4], [1, 0, -3], axis=1)
MATRIX = [[1, 0, 2, 3], [0, 4, 0, 0], [0, 0, 5, 0], [0, 0, 0, 6]]
EXPORTS = [np.asarray, memoryview, np.from_dlpack, pa.array, tb.Tensor.numpy]


def in_blocks():
    two = tb.SparseLevel(2)
    levels = [two, tb.SparseLevel(segments=[0, 2, 3], indices=[0, 1, 1]), two, two]
    values = np.array([1, 0, 0, 4, 2, 3, 0, 0, 5, 0, 0, 6], "int8")
    return tb.sparse(values, (4, 4), tb.Sparsity(levels, block_map=[0, 1]))


def quantized(dtype="int8"):
    return tb.array([[1, 4, 8], [-1, 6, 4]]).quantize(dtype, PER_CHANNEL)


def test_resizing_leaves_old_views_and_fixed_dims_alone():
    t = tb.zeros((1, 3), "float32", signature=(-1, 3))
    t[...] = [1, 2, 3]
    view, grown = t[0], t.resize(4096, 3)
    assert grown.numpy().tolist() == np.pad(t.numpy(), [(0, 4095), (0, 0)]).tolist()
    with pytest.raises(ValueError):
        grown.resize(1, 4)
    t.close()
    assert view.tolist() == [1, 2, 3] and grown.signature == grown[...].signature == (-1, 3)


def test_partial_shapes():
    assert tb.empty((2, 3), "int8").signature == (2, 3)
    assert tb.empty((2, 3), "int8", signature=[None, 3]).signature == (-1, 3)
    assert tb.zeros(2, "int8", signature=...).resize((1, 2, 3)).signature is ...
    assert tb.shapes_are_compatible((-1, 3), (2, None)) and tb.shapes_are_compatible(..., ())
    assert not tb.shapes_are_compatible((-1, 3), (2, 4)) and not tb.shapes_are_compatible([-1], ())
    for signature in ([-1], [-1, 4]):
        with pytest.raises(ValueError, match="signature"):
            tb.empty((2, 3), "int8", signature=signature)


def test_unique_names():
    t, other = tb.empty(1, "int8"), tb.empty(1, "int8")
    assert t.unique_name == tb.asarray(t).unique_name != other.unique_name
    assert (t.name, t.with_name("w").unique_name) == ("", "w")


def test_a_variable_starts_at_and_resets_to_its_zero_point():
    t = tb.zeros((1, 3), "int8", variable=True, quantization=PER_CHANNEL)
    assert t.is_variable and t.raw_view().tolist() == [[1, 0, -3]]
    t[...] = 300
    assert t.raw_view().tolist() == [[127, 127, 72]]
    t.reset_variable()
    assert t.tolist() == [[0, 0, 0]]
    with pytest.raises(ValueError, match="variable"):
        tb.zeros(1, "int8").reset_variable()


@pytest.mark.parametrize(
    ("ties_away", "expected", "shifted"),
    [(False, [0, 2, 2, 0, -2, 127], [1]), (True, [1, 2, 3, -1, -3, 127], [2])],
)
def test_ties(ties_away, expected, shifted):
    def integers(values, *parameters):
        t = tb.array(values).quantize("int8", tb.Quantization(*parameters), ties_away=ties_away)
        return t.raw_view().tolist()

    assert integers([1, 3, 5, -1, -5, 1e12], 2) == expected
    assert integers([1], 2, 1) == shifted


@pytest.mark.parametrize(("dtype", "limit"), [("int4", 8), ("int8", 128), ("int16", 2**15)])
@pytest.mark.parametrize(
    ("shape", "repeats", "options"),
    [((), 1, {}), ((4, 1), 1, {"axis": -2}), ((4, 3), 2, {"axis": 1, "block_size": 2})],
)
def test_quantizing_equals_numpy(dtype, limit, shape, repeats, options):
    random = np.random.default_rng(0)
    values = random.normal(0, 9, (4, 6)).astype("float32")
    scales, zeros = random.uniform(0.1, 1, shape), random.integers(-3, 3, shape)
    t = tb.asarray(values).quantize(dtype, tb.Quantization(scales, zeros, **options))
    scales, zeros = (np.repeat(np.atleast_1d(np.float32(x)), repeats, -1) for x in (scales, zeros))
    integers = np.clip(np.rint(values / scales) + zeros, -limit, limit - 1)
    assert t.raw_view().tolist() == integers.tolist()
    assert t.dequantize().numpy().tolist() == t.tolist() == ((integers - zeros) * scales).tolist()


def test_views_carry_the_parameters():
    t = quantized()
    assert t.quantization == PER_CHANNEL and t.T.quantization.axis == 0
    assert t[:, 1:].quantization == tb.Quantization([2, 4], [0, -3], axis=1)
    assert (t[0, 2].quantization.scale, t[0, 2].quantization.zero_point) == (4, -3)
    assert t[1, 0].item() == -1 and repr(t).endswith("[1, 4, 8, -1, 6, 4]>")
    assert t.with_quantization(tb.Quantization(1)).tolist() == t.raw_view().tolist()
    assert t.raw_view().shares_root(t) and t.raw_view().quantization is None


def test_one_channel_has_no_axis():
    t = tb.array([[1, 2], [10, 20]]).quantize("int8", tb.Quantization([0.5, 5], axis=1))
    column = t[:, 1:2].reshape(2)
    assert t[:, 1:2].quantization == t[:, 1].quantization == tb.Quantization(5, axis=7)
    assert pickle.loads(pickle.dumps(column)).tolist() == [0, 20]
    assert column.astype("int8", saturate=True).tolist() == [0, 20]
    assert column.allocate().tolist() == [0, 0]


@pytest.mark.parametrize(
    ("dtype", "integers"), [("int32", [2**30 + 1, 2**24 + 1, -3]), ("int4", [7, -8, 1])]
)
@pytest.mark.parametrize(
    ("own", "repeated"),
    [
        (tb.Quantization(0.1), tb.Quantization(0.1)),
        (tb.Quantization([0.1, 3, 7], [0, 1, 2]), tb.Quantization([0.1, 3, 7], [0, 1, 2], axis=1)),
        (
            tb.Quantization([0.1, 3], [1, 2], block_size=2),
            tb.Quantization([[0.1, 3]] * 2, [[1, 2]] * 2, axis=1, block_size=2),
        ),
    ],
)
def test_broadcasting_under_equal_parameters_keeps_the_integers(dtype, integers, own, repeated):
    target = tb.zeros((2, 3), dtype, quantization=repeated)
    target[...] = tb.array(integers, dtype).with_quantization(own)
    assert target.raw_view().tolist() == [integers] * 2


def test_broadcasting_along_the_axis_of_the_blocks():
    blocks = tb.Quantization([0.5, 2], axis=1, block_size=2)
    target = tb.empty((2, 3), "float32")
    target[...] = tb.array([[3], [4]], "int8").with_quantization(blocks)
    assert target.tolist() == [[1.5] * 3, [8] * 3]


@pytest.mark.parametrize(
    ("grid", "options"), [((2, 4), {"axis": 1, "block_size": 2}), ((1, 8), {"axis": 1})]
)
def test_parameters_in_another_shape_are_refused(grid, options):
    t, right = tb.zeros((2, 8), "int8"), np.ones(grid, "int8")
    assert t.with_quantization(tb.Quantization(right, right, **options)).tolist() == [[-1] * 8] * 2
    for field, numbers in [("scales", (right.T, right)), ("zero_points", (right, right.T))]:
        wrong = tb.Quantization(*numbers, **options)
        with pytest.raises(ValueError, match=f"{field} has shape"):
            t.with_quantization(wrong)
        with pytest.raises(ValueError, match=f"{field} has shape"):
            t.quantize("int8", wrong)


def test_reading_one_part_copies_no_other():
    count = 10**5
    sparse = tb.from_scipy(scipy.sparse.eye_array(count, dtype="int8"))
    sparse = sparse.with_quantization(tb.Quantization(2))
    channels = tb.dataless(count, "int8", quantization=tb.Quantization(np.ones(count)))
    tracemalloc.start()
    parts = sparse.signature, sparse.quantization.scale, channels.signature, channels.sparsity
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert parts == ((count, count), 2, (count,), None) and peak < count


@pytest.mark.parametrize("export", EXPORTS)
def test_no_export_drops_a_part_of_the_description(export):
    for t, why in [
        (quantized(), "quantized"),
        (in_blocks(), "sparse"),
        (tb.dataless(2, "int8"), "dataless"),
    ]:
        with pytest.raises(BufferError, match=why):
            export(t)


def test_nor_does_a_copying_export_or_a_save(tmp_path):
    for dtype in ("int8", "int4"):
        with pytest.raises(BufferError, match="quantized"):
            np.array(quantized(dtype))
    with pytest.raises(ValueError, match='"q": it is quantized'):
        tb.save(tmp_path / "a.npz", {"q": quantized()})
    tb.save(tmp_path / "a.npz", {"q": quantized(), "s": in_blocks()}, dtype="float16")
    with np.load(tmp_path / "a.npz") as saved:
        assert (saved["q"].tolist(), saved["s"].tolist()) == ([[1, 4, 8], [-1, 6, 4]], MATRIX)


@pytest.mark.parametrize(
    ("make", "error", "field"),
    [
        (lambda: tb.Quantization(float("nan")), ValueError, "scale"),
        (lambda: tb.Quantization([1, 1]), ValueError, "count"),
        (lambda: tb.Quantization([1] * 3, [0, 0]), ValueError, "zero_points"),
        (lambda: tb.Quantization(1, 0.5), TypeError, "zero_points"),
        (lambda: tb.Quantization([1] * 3, axis=1), ValueError, "axis"),
        (lambda: (1, 0), TypeError, "Quantization"),
    ],
)
def test_bad_parameters_are_named(make, error, field):
    with pytest.raises(error, match=field):
        tb.empty(3, "int8", quantization=make())


def test_a_bad_sparsity_is_named():
    def vector(values, indices):
        return tb.sparse(values, 4, tb.Sparsity([tb.SparseLevel(segments=[0, 1], indices=indices)]))

    for values, indices, field in [([1], [4], "indices"), ([1], [2**32], "indices")]:
        with pytest.raises(ValueError, match=field):
            vector(values, indices)
    with pytest.raises(ValueError, match="stores 1 values, but there are 2"):
        vector([1, 2], [0])


def test_blocks_become_dense():
    t = in_blocks()
    assert t.tolist() == np.array(t).tolist() == t.to_dense().numpy().tolist() == MATRIX
    assert t.to_scipy().toarray().tolist() == MATRIX and t.sparsity.block_map == (0, 1)
    target = tb.empty((2, 4, 4), "float32")
    target[...] = t
    assert target.tolist() == [MATRIX] * 2


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("density", [0, 0.3, 1])
def test_scipy_both_ways(form, density):
    matrix = scipy.sparse.random_array((5, 7), density=density, format=form, random_state=0)
    t = tb.from_scipy(matrix)
    back = t.to_scipy()
    assert t.tolist() == tb.array(matrix).tolist() == matrix.toarray().tolist()
    assert back.format == "csr" and back.toarray().tolist() == t.tolist()
    assert np.shares_memory(back.data, matrix.data) == (form == "csr" and density > 0)


def test_scipy_gets_a_huge_matrix_with_no_dense_copy():
    size = 10**6
    columns = tb.SparseLevel(segments=[0, 2], indices=[3, size - 1])
    rows = tb.SparseLevel(segments=[0, 1, 3], indices=[9, 0, 9])
    t = tb.sparse([1, 2, 3], (size, size), tb.Sparsity([columns, rows], [1, 0]))
    matrix = t.to_scipy()
    assert (matrix.format, matrix.shape) == ("csr", (size, size))
    assert dict(matrix.todok()) == {(9, 3): 1, (0, size - 1): 2, (9, size - 1): 3}


@pytest.mark.parametrize("outer", [(0, 1), (1, 0)])
@pytest.mark.parametrize("inner", [(2, 3), (3, 2)])
def test_scipy_gets_blocks_in_any_order(outer, inner):
    matrix, order = np.arange(60).reshape(4, 15), outer + inner
    walked = matrix.reshape(2, 2, 5, 3).transpose(0, 2, 3, 1).transpose(order)
    *sizes, last = walked.shape
    runs = scipy.sparse.csr_array(walked.reshape(-1, last))
    levels = [*map(tb.SparseLevel, sizes)]
    levels.append(tb.SparseLevel(last, segments=runs.indptr, indices=runs.indices))
    t = tb.sparse(runs.data, matrix.shape, tb.Sparsity(levels, order, block_map=[1, 0]))
    assert t.to_scipy().toarray().tolist() == matrix.tolist()


@pytest.mark.parametrize(
    ("dtype", "wide"),
    [
        ("float16", "f4"),
        ("bfloat16", "f4"),
        ("float4_e2m1fn", "f4"),
        ("int4", "i1"),
        ("uint2", "u1"),
    ],
)
def test_types_that_scipy_lacks_are_widened(dtype, wide):
    levels = [tb.SparseLevel(2), tb.SparseLevel(segments=[0, 1, 2], indices=[1, 0])]
    t = tb.sparse(tb.array([2, 3], dtype), (2, 2), tb.Sparsity(levels))
    for matrix in (t.to_scipy(), t.to_dense().to_scipy()):
        assert (matrix.dtype, matrix.toarray().tolist()) == (wide, [[0, 2], [3, 0]])


def test_scipy_gets_no_quantized_tensor():
    for t in (quantized("int4"), in_blocks().with_quantization(tb.Quantization(2))):
        with pytest.raises(BufferError, match="quantized"):
            t.to_scipy()


def test_scipys_repeated_and_unsorted_entries_are_summed_in_a_copy():
    matrix = scipy.sparse.csr_matrix(([1, 2, 3], [2, 0, 2], [0, 3]), shape=(1, 3))
    assert tb.from_scipy(matrix).tolist() == [[2, 0, 4]]
    assert matrix.indices.tolist() == [2, 0, 2]


def test_allocating_a_dataless_tensor():
    t = tb.dataless((1, 3), "int8", name="x", signature=(-1, 3), quantization=PER_CHANNEL)
    assert not t.resize(2, 3).has_data and t.address is None and repr(t).startswith("<tensor")
    with pytest.raises(ValueError, match="dataless"):
        t.tolist()
    real = t.resize(2, 3).allocate()
    assert (real.name, real.quantization, real.tolist()) == ("x", PER_CHANNEL, [[0, 0, 0]] * 2)
    with pytest.raises((ValueError, NotImplementedError), match="resource"):
        tb.dataless((), "resource").allocate()


def roomy_strings():
    t = tb.empty((2, 1), "string", capacity=99, signature=(-1, 1))
    t[...] = [["a"], [b"\0"]]
    return t


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, tb.Tensor.copy]
    + [lambda t, protocol=protocol: pickle.loads(pickle.dumps(t, protocol)) for protocol in (2, 5)],
)
@pytest.mark.parametrize(
    "make",
    [
        lambda: tb.zeros((2, 3), "int8", variable=True, signature=(-1, 3)).T,
        lambda: tb.zeros((), "int8", signature=...),
        lambda: quantized().T,
        lambda: quantized()[:, ::-2],
        lambda: quantized("int4"),
        in_blocks,
        lambda: in_blocks().with_quantization(tb.Quantization(0.5)),
        roomy_strings,
        lambda: tb.dataless((2, 3), "int8", quantization=PER_CHANNEL, variable=True),
        lambda: tb.dataless((), "resource"),
    ],
)
def test_pickling_and_copying_keep_every_part(make, duplicate):
    def parts(t):
        names = "dtype shape name signature is_variable quantization sparsity capacity has_data"
        return [getattr(t, name) for name in names.split()], t.has_data and t.tolist()

    t = make().with_name("w")
    back = duplicate(t)
    assert parts(back) == parts(t) and not (t.has_data and back.shares_root(t))


def test_an_arena_overlays_only_what_is_not_used_together():
    requests = [(256, 0, 1), (256, 1, 2), (256, 2, 3), tb.ArenaRequest(64, persistent=True)]
    with tb.Arena(requests, zeroed=True) as arena:
        assert tb.Arena.plan(requests) == (arena.offsets, arena.nbytes) and arena.nbytes == 576
        tensors = [arena.tensor(index, 64, "float32") for index in range(3)]
        tensors.append(arena.tensor(3, 16, "float32", variable=True))
        with pytest.raises(IndexError):
            arena.tensor(4, 1, "int8")
        with pytest.raises(ValueError):
            arena.tensor(0, 65, "float32")
    arrays = list(enumerate(map(np.asarray, tensors)))
    pairs = itertools.combinations(arrays, 2)
    assert [(i, j) for (i, a), (j, b) in pairs if np.shares_memory(a, b)] == [(0, 2)]
    assert [t.storage.allocation_type for t in tensors[2:]] == ["arena", "arena_persistent"]
    assert not any(array.any() for _, array in arrays)
    with pytest.raises(ValueError, match="request 1"):
        tb.Arena([(1, 0, 0), (-1, 0, 0)])


def test_protos():
    """Field 1 is the type, 2 the shape and 4 the bytes, or the allocation; 5 is a float."""
    head, t = b"\x08\x01\x12\x04\x12\x02\x08\x02", tb.array([1, 2], "float32")
    assert t.to_proto() == head + b"\x22\x08" + np.float32([1, 2]).tobytes()
    assert tb.from_proto(head + b"\x2d" + np.float32(3).tobytes()).tolist() == [3, 3]
    assert (
        t.allocation_description().startswith(b"\x08\x08")
        and b"default" in t.allocation_description()
    )
    assert t.tensor_description().startswith(head + b"\x22")
    with pytest.raises(MemoryError):
        tb.from_proto(head, max_implied_bytes=4)
    with pytest.raises(ValueError):
        tb.from_proto(head[:-1])
