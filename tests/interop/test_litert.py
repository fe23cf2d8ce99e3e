import weakref

import litert_models
import pytest
import tensorbuf as tb
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import TensorType
from ai_edge_litert.tensor_buffer import TensorBuffer
from support import NUMPY_TYPES, address, check_export_lifetimes, each_type, sample

NAMED_TYPES = [*NUMPY_TYPES, "bfloat16"]
FLOAT8_TYPES = ["float8_e4m3fn", "float8_e5m2"]
PACKED_TYPES = ["int4", "uint4", "int2"]
BUFFER_TYPES = [
    "bool",
    "int8",
    "int32",
    "int64",
    "uint8",
    "bfloat16",
    "float16",
    "float32",
    *FLOAT8_TYPES,
]
SQUARES = (sample("float32") ** 2).tolist()


def shared(tensor):
    return TensorBuffer.create_from_host_memory(tensor.numpy())


def interpreter_of(model):
    interpreter = Interpreter(model_content=model)
    interpreter.allocate_tensors()
    return interpreter


def cast_from(dtype):
    return interpreter_of(litert_models.cast(tb.DType(dtype).to_foreign("tflite_schema")))


def test_types_map_to_the_numbers_of_its_schema():
    theirs = {name.lower(): code for name, code in vars(TensorType).items() if name.isupper()}
    for dtype in tb.dtypes():
        assert dtype.to_foreign("tflite_schema") == theirs.get(dtype), dtype
    for name, code in theirs.items():
        expected = name if name in tb.dtypes() else None
        assert tb.DType.from_foreign(code, "tflite_schema") == expected


def test_a_compiled_model_runs_on_our_input_and_into_our_output():
    x, y = tb.zeros(8, "float32"), tb.zeros(8, "float32")
    inputs, outputs = [shared(x)], [shared(y)]
    x.copy_from(sample("float32"))
    CompiledModel.from_buffer(litert_models.square()).run_by_index(0, inputs, outputs)
    assert y.tolist() == SQUARES


# A TensorBuffer does not tell its address, so these tests look for a write from the other side.
@each_type(BUFFER_TYPES)
def test_a_tensor_buffer_shares_each_of_its_types(dtype):
    tensor = tb.zeros(8, dtype)
    shared(tensor).write(sample(dtype))
    assert tensor.tolist() == sample(dtype).tolist()


def test_a_tensor_buffer_copies_misaligned_data():
    tensor = tb.zeros(9, "float32")[1:]
    shared(tensor).write(sample("float32"))
    assert tensor.tolist() == [0] * 8


def test_a_tensor_buffer_refuses_strides():
    with pytest.raises(ValueError, match="C-contiguous"):
        shared(tb.zeros(8, "float32")[::2])


def test_a_tensor_buffer_drops_read_only():
    tensor = tb.zeros(8, "float32").as_readonly()
    shared(tensor).write(sample("float32"))
    assert tensor.tolist() == sample("float32").tolist()


def test_lifetimes_of_an_export():
    check_export_lifetimes(shared, lambda theirs: theirs.read(3, "float32").tolist())


@each_type(NAMED_TYPES)
def test_we_hold_an_interpreters_tensor_of_each_type(dtype):
    interpreter = cast_from(dtype)
    theirs = interpreter.tensor(0)()
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.address) == (dtype, address(theirs))
    tensor.copy_from(sample(dtype))
    assert interpreter.get_tensor(0).tolist() == sample(dtype).tolist()


@each_type(FLOAT8_TYPES)
def test_an_interpreter_lends_8_bit_floats_as_int8(dtype):
    theirs = cast_from(dtype).tensor(0)()
    tensor = tb.asarray(theirs)
    assert (tensor.dtype, tensor.view(dtype).address) == ("int8", address(theirs))


@each_type(PACKED_TYPES)
def test_it_packs_as_we_do(dtype):
    interpreter = cast_from(dtype)
    packed = tb.array(sample(dtype))
    # Its array claims a byte for each element; only the first bytes are the tensor's.
    with tb.asarray(interpreter.tensor(0)()[: packed.nbytes]) as theirs:
        theirs.view(dtype).copy_from(packed)
    interpreter.invoke()
    assert interpreter.get_tensor(1).tolist() == sample(dtype).tolist()


def test_an_interpreter_does_not_run_while_we_hold_its_memory():
    interpreter = interpreter_of(litert_models.square())
    with tb.asarray(interpreter.tensor(0)()) as x:
        x.copy_from(sample("float32"))
        with pytest.raises(RuntimeError, match="reference to internal data"):
            interpreter.invoke()
    interpreter.invoke()
    assert interpreter.get_tensor(1).tolist() == SQUARES


def test_set_tensor_copies_and_the_output_outlives_the_interpreter():
    interpreter = interpreter_of(litert_models.square())
    x = tb.array(sample("float32"))
    interpreter.set_tensor(0, x.numpy())
    assert address(interpreter.tensor(0)()) != x.address
    interpreter.invoke()
    y = tb.asarray(interpreter.tensor(1)())
    memory_owner = weakref.ref(interpreter.tensor(1)().base)
    del interpreter
    assert memory_owner() is not None
    assert y.tolist() == SQUARES
    y.close()
    assert memory_owner() is None
