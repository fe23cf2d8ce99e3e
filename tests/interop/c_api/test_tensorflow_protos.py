"""Our three protos as TensorFlow parses them, and its TensorProtos as we read them."""

import numpy as np
import pytest
import tensorflow as tf
from library import STRING, constant, csr_level, dense_level, sparsity
from reference import BOOL, TYPES, assert_same_bits, bits_of, random_values
from tensorflow.core.framework.allocation_description_pb2 import AllocationDescription
from tensorflow.core.framework.tensor_description_pb2 import TensorDescription
from tensorflow.core.framework.tensor_pb2 import TensorProto

SHARED = [t for t in TYPES if t.name not in ("float8_e4m3", "float8_e3m4", "float8_e8m0fnu")]
STRINGS = np.array([[b"", b"a\0", b"\xff" * 300], [b"x", b"y", b"y"]], object)

each_type = pytest.mark.parametrize("dtype", SHARED, ids=str)
each_shape = pytest.mark.parametrize("shape", [(), (3, 5), (2, 0, 1)], ids=str)


def sample(rng, dtype, shape):
    """With no NaN, whose bits a Python float would change."""
    values = random_values(rng, dtype, shape)
    if dtype == BOOL:
        return np.asarray(values.view("uint8") > 127)
    values[np.isnan(values)] = 1
    return values


def parsed(tb, tensor, dtype):
    return np.asarray(tf.io.parse_tensor(tb.filled(tb.ToTensorProto, tensor), dtype).numpy())


def read(tb, data):
    tensor = tb.make(tb.FromTensorProto, data, len(data), 0)
    return tb.strings(tensor) if tb.TensorType(tensor) == STRING else tb.array(tensor)


def test_it_lacks_just_the_types_that_we_say(tb):
    for dtype in TYPES:
        code = tb.TypeToForeign(tb.type_id(dtype), constant("SYSTEM_TENSORFLOW"))
        if dtype in SHARED:
            assert code == tf.as_dtype(dtype).as_datatype_enum
        else:
            assert code == -1
            with pytest.raises(TypeError):
                tf.as_dtype(dtype)


@each_type
@each_shape
def test_it_parses_our_tensor_proto(tb, rng, dtype, shape):
    values = sample(rng, dtype, shape).T
    assert_same_bits(parsed(tb, tb.wrap(values), dtype), values)
    proto = TensorProto.FromString(tb.filled(tb.ToTensorProto, tb.wrap(values)))
    assert_same_bits(tf.make_ndarray(proto), values)


def test_it_parses_our_strings_sparse_tensors_and_any_true(tb):
    tensor = tb.make(tb.Transpose, tb.string_tensor(STRINGS), None, 0)
    assert parsed(tb, tensor, tf.string).tolist() == STRINGS.T.tolist()
    rows = sparsity([dense_level(2), csr_level([0, 1, 2], [1, 0])])
    sparse = tb.sparse(np.array([5, 7], "int16"), (2, 2), rows)
    assert parsed(tb, sparse, tf.int16).tolist() == [[0, 5], [7, 0]]
    bools = tb.wrap(np.array([0, 2], "uint8").view(bool))
    assert parsed(tb, bools, tf.bool).view("uint8").tolist() == [0, 1]


@each_type
@each_shape
def test_we_read_make_tensor_proto(tb, rng, dtype, shape):
    values = sample(rng, dtype, shape)
    assert_same_bits(read(tb, tf.make_tensor_proto(values).SerializeToString()), values)


@each_type
def test_we_repeat_a_value_as_it_does(tb, rng, dtype):
    data = tf.make_tensor_proto(sample(rng, dtype, ()), shape=(2, 3)).SerializeToString()
    assert_same_bits(read(tb, data), tf.io.parse_tensor(data, dtype).numpy())


@each_type
@each_shape
def test_we_read_serialize_tensor_and_write_its_bytes(tb, rng, dtype, shape):
    values = sample(rng, dtype, shape)
    if bits_of(dtype) <= 8 and dtype.name not in ("bool", "int8", "uint8"):
        with pytest.raises(tf.errors.NotFoundError):  # it has no kernel for these
            tf.io.serialize_tensor(values)
        return
    data = tf.io.serialize_tensor(values).numpy()
    assert_same_bits(read(tb, data), values)
    assert tb.filled(tb.ToTensorProto, tb.wrap(values)) == data


def test_we_read_its_strings(tb):
    written = [
        tf.make_tensor_proto(STRINGS).SerializeToString(),
        tf.io.serialize_tensor(STRINGS).numpy(),
        tf.make_tensor_proto([b"a", b"bc"], shape=(4,)).SerializeToString(),
        TensorProto(
            dtype=STRING, tensor_shape=tf.TensorShape(2).as_proto(), tensor_content=b"\1\2abc"
        ).SerializeToString(),
    ]
    for data in written:
        assert read(tb, data).tolist() == tf.io.parse_tensor(data, tf.string).numpy().tolist()


def test_it_parses_our_descriptions(tb):
    tensor = tb.tensor("bfloat16", (5, 3))
    allocation = AllocationDescription(
        requested_bytes=30, allocator_name="default", ptr=tb.TensorData(tensor)
    )
    allocation.has_single_reference = True
    ours = TensorDescription.FromString(tb.filled(tb.FillTensorDescription, tensor))
    allocation.allocated_bytes = tb.storage_info(tensor).allocated_bytes
    assert allocation.allocated_bytes >= 30
    assert ours == TensorDescription(
        dtype=tf.bfloat16.as_datatype_enum,
        shape=tf.TensorShape([5, 3]).as_proto(),
        allocation_description=allocation,
    )

    # A part describes the whole allocation.
    allocation.has_single_reference = False
    row = tb.make(tb.Index, tensor, 0, 2)
    for handle in (tensor, row, tb.make(tb.TensorStorage, row)):
        data = tb.filled(tb.FillAllocationDescription, handle)
        assert AllocationDescription.FromString(data) == allocation


def test_it_parses_descriptions_of_wrapped_and_dataless_tensors(tb):
    array = np.zeros(3)
    wrapped = tb.filled(tb.FillAllocationDescription, tb.wrap(array))
    assert AllocationDescription.FromString(wrapped) == AllocationDescription(
        requested_bytes=24, ptr=array.ctypes.data
    )
    resource = tb.tensor(constant("RESOURCE"), (0, 2), flags=constant("TENSOR_DATALESS"))
    assert TensorDescription.FromString(
        tb.filled(tb.FillTensorDescription, resource)
    ) == TensorDescription(
        dtype=tf.resource.as_datatype_enum, shape=tf.TensorShape([0, 2]).as_proto()
    )
