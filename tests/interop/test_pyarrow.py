import itertools

import numpy as np
import pyarrow as pa
import pytest
import tensorbuf as tb
from support import (
    FLOATS,
    INTEGERS,
    address,
    block,
    check_export_lifetimes,
    check_import_lifetimes,
    each_type,
    each_view,
    sample,
)

each_permutation = pytest.mark.parametrize("permutation", list(itertools.permutations(range(3))))


def data_address(array):
    return array.buffers()[-1].address


def exported(source):
    array = pa.array(source)
    array.validate(full=True)
    return array


def tensor_array(physical, **options):
    """An arrow.fixed_shape_tensor with a row for each position on the first axis."""
    kind = pa.fixed_shape_tensor(pa.from_numpy_dtype(physical.dtype), physical.shape[1:], **options)
    rows = pa.FixedSizeListArray.from_arrays(physical.ravel(), physical[0].size)
    return pa.ExtensionArray.from_storage(kind, rows)


def logical(physical, permutation):
    return physical.transpose(0, *(axis + 1 for axis in permutation))


@each_type(INTEGERS + FLOATS)
def test_plain_arrays_come_and_go_at_one_address(dtype):
    theirs = pa.array(sample(dtype))
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address) == (dtype, data_address(theirs))
    assert tensor.tolist() == sample(dtype).tolist()
    back = exported(tensor)
    assert back.equals(theirs)
    assert data_address(back) == tensor.address


@each_type(INTEGERS + FLOATS)
def test_tensor_arrays_come_and_go_at_one_address(dtype):
    array = sample(dtype).reshape(2, 1, 4)
    theirs = tensor_array(array)
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address) == (dtype, address(array))
    assert tensor.tolist() == array.tolist()
    back = exported(tensor)
    assert back.equals(theirs)
    assert data_address(back) == address(array)


@each_permutation
def test_its_permutations_become_strides(permutation):
    physical = np.arange(120).reshape(5, 2, 3, 4)
    theirs = tensor_array(physical, permutation=permutation, dim_names=["c", "h", "w"])
    tensor = tb.asarray(theirs)
    assert tensor.address == address(physical)
    assert tensor.tolist() == logical(physical, permutation).tolist()


@each_permutation
def test_our_transposes_become_permutations(permutation):
    physical = np.arange(120).reshape(5, 2, 3, 4)
    theirs = exported(logical(tb.asarray(physical), permutation))
    assert theirs.type.shape == [2, 3, 4]
    assert tuple(theirs.type.permutation or range(3)) == permutation
    assert data_address(theirs) == address(physical)


@pytest.mark.parametrize("permutation", [(0, 1, 2), (0, 2, 1), (1, 0, 2), (2, 1, 0)])
def test_its_numpy_conversions_agree_with_us_on_swapped_axes(permutation):
    array = logical(np.arange(120).reshape(5, 2, 3, 4), permutation)
    assert exported(tb.asarray(array)).to_numpy_ndarray().tolist() == array.tolist()
    assert tb.asarray(pa.FixedShapeTensorArray.from_numpy_ndarray(array)).tolist() == array.tolist()


@pytest.mark.parametrize("permutation", [(1, 2, 0), (2, 0, 1)])
def test_its_numpy_conversions_contradict_each_other_on_rotated_axes(permutation):
    array = logical(np.arange(120).reshape(5, 2, 3, 4), permutation)
    theirs = pa.FixedShapeTensorArray.from_numpy_ndarray(array)
    assert theirs.type.permutation == np.argsort(permutation).tolist()
    assert len(np.unique(theirs.to_numpy_ndarray())) < array.size


def test_the_offsets_of_every_level_add_up():
    flat = np.arange(64, dtype="int16")
    inner = pa.FixedSizeListArray.from_arrays(pa.array(flat)[4:], 3)[2:]
    outer = pa.FixedSizeListArray.from_arrays(inner, 2)[1:4]
    for theirs, first in [(pa.array(flat)[5:9], 5), (inner, 10), (outer, 16)]:
        tensor = tb.asarray(theirs)
        assert (tensor.address, tensor.tolist()) == (address(flat[first:]), theirs.to_pylist())


def test_slices_of_rows_go_both_ways():
    array = block()
    assert tb.asarray(tensor_array(array)[1:]).address == address(array[1:])
    assert exported(tb.asarray(array)[1:]).equals(tensor_array(array)[1:])


@pytest.mark.parametrize("shape", [(0,), (0, 2, 3), (2, 0)])
def test_an_empty_tensor_keeps_its_shape(shape):
    assert tb.asarray(exported(tb.empty(shape, "float32"))).shape == shape


@each_view(
    {
        "stepped vector": lambda x: x[0, 0, ::2],
        "stepped rows": lambda x: x[:, ::2],
        "reversed": lambda x: x[::-1],
        "rows not outermost": lambda x: x.transpose(1, 0, 2),
    }
)
def test_other_strides_are_copied_only_on_request(view):
    tensor = view(tb.asarray(block()))
    with pytest.raises(BufferError, match=r"(?i)copy"):
        pa.array(tensor)
    expected = view(block())
    assert exported(tensor.to_arrow(allow_copy=True)).equals(
        pa.array(expected) if expected.ndim == 1 else tensor_array(expected)
    )


def test_bool8_comes_and_goes_at_one_address():
    array = sample("bool")
    theirs = pa.Bool8Array.from_numpy(array)
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address) == ("bool", address(array))
    back = exported(tensor)
    assert back.equals(theirs)
    assert data_address(back) == address(array)


@pytest.mark.parametrize("offset", [0, 3, 8, 13])
def test_bit_packed_bools_are_copied_only_on_request(offset):
    theirs = pa.array(np.random.default_rng(0).random(35) < 0.5)[offset:]
    with pytest.raises(BufferError, match=r"(?i)copy"):
        tb.asarray(theirs)
    tensor = tb.from_arrow(theirs, allow_copy=True)
    assert (tensor.dtype, tensor.tolist()) == ("bool", theirs.to_pylist())
    assert exported(tensor.to_arrow(allow_copy=True)).equals(theirs)


def test_a_bool_matrix_is_packed_on_request():
    array = sample("bool").reshape(2, 4)
    with pytest.raises(BufferError, match=r"(?i)copy"):
        pa.array(tb.asarray(array))
    theirs = exported(tb.asarray(array).to_arrow(allow_copy=True))
    assert theirs.equals(tensor_array(array))
    assert tb.from_arrow(theirs, allow_copy=True).tolist() == array.tolist()


@pytest.mark.parametrize(
    "theirs",
    [
        pa.array([1, 2, None, 4, 5]),
        pa.array([[1], [2], None, [4], [5]], pa.list_(pa.int8(), 1)),
        pa.array([[1, 1], [2, 2], [3, None], [4, 4], [5, 5]], pa.list_(pa.int8(), 2)),
    ],
    ids=["value", "row", "value in a row"],
)
def test_nulls_are_refused_but_a_slice_without_them_is_not(theirs):
    for part in (theirs, theirs[2:3]):
        with pytest.raises(BufferError, match="null"):
            tb.from_arrow(part, allow_copy=True)
    for part in (theirs[:2], theirs[3:]):
        assert tb.asarray(part).tolist() == part.to_pylist()


@pytest.mark.parametrize(
    "theirs",
    [
        pa.array(["text"]),
        pa.array([[1], [2, 3]]),
        pa.array([{"x": 1}]),
        pa.array([1], pa.timestamp("s")),
        pa.array([7, 7, 9]).dictionary_encode(),
    ],
    ids=lambda array: str(array.type),
)
def test_its_other_types_are_refused(theirs):
    with pytest.raises(BufferError, match="Arrow"):
        tb.asarray(theirs)


@each_type(["bfloat16", "complex64", "float8_e5m2", "int4"])
def test_our_other_types_are_refused(dtype):
    with pytest.raises(BufferError, match=dtype):
        pa.array(tb.zeros(2, dtype))


def test_both_sides_treat_shared_bytes_as_read_only():
    assert tb.asarray(pa.array([1, 2])).readonly
    assert tb.from_dlpack(pa.array([1, 2])).readonly
    assert not pa.array(tb.zeros(2, "int8")).buffers()[1].is_mutable


def test_lifetimes_of_an_export():
    check_export_lifetimes(pa.array, pa.Array.to_pylist)


def test_lifetimes_of_an_import():
    check_import_lifetimes(pa.array)


def test_the_values_of_an_export_outlive_their_rows():
    values = pa.array(tb.array(block())).storage.values
    assert tb.memory_stats().live_storages == 1
    assert values.to_pylist() == block().ravel().tolist()
