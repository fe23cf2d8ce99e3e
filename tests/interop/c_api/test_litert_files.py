"""Models that LiteRT's own schema writes, read by its interpreter and by us."""

import flatbuffers
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from descriptions import file_tensor
from library import TIES_AWAY, constant, quantization
from reference import assert_same_bits, dtypes, pack, random_values
from tflite_models import string_data

Operator = schema.BuiltinOperator
# The types that the interpreter can hand to NumPy.
NAMED_TYPES = dtypes(
    "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64"
    " complex64 complex128"
)


class Model:
    def __init__(self):
        self.model = schema.ModelT(version=3, subgraphs=[], buffers=[schema.BufferT()])
        self.add_subgraph("main")

    def add_subgraph(self, name):
        self.graph = schema.SubGraphT(name=name, tensors=[], inputs=[], outputs=[], operators=[])
        self.model.subgraphs.append(self.graph)

    def tensor(self, dtype, shape, data=None, **fields):
        index = len(self.graph.tensors)
        code = getattr(schema.TensorType, str(dtype).upper())
        tensor = schema.TensorT(name=f"t{index}", type=code, shape=list(shape), **fields)
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT(data=np.frombuffer(bytes(data), "uint8")))
        self.graph.tensors.append(tensor)
        return index

    def constant(self, array, **fields):
        return self.tensor(array.dtype, array.shape, array.tobytes(), **fields)

    def operator(self, code, inputs, output, **fields):
        """The model's only one."""
        old_code = min(code, Operator.PLACEHOLDER_FOR_GREATER_OP_CODES)
        self.model.operatorCodes = [
            schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=old_code)
        ]
        self.graph.operators = [schema.OperatorT(inputs=inputs, outputs=[output], **fields)]
        self.graph.inputs = [i for i in inputs if i >= 0 and not self.graph.tensors[i].buffer]
        self.graph.outputs = [output]

    def load(self, tb, kernels=OpResolverType.BUILTIN_REF):
        builder = flatbuffers.Builder()
        self.model.operatorCodes = self.model.operatorCodes or []
        builder.Finish(self.model.Pack(builder), b"TFL3")
        data = bytes(builder.Output())
        theirs = Interpreter(model_content=data, experimental_op_resolver_type=kernels)
        theirs.allocate_tensors()
        storage = tb.make(tb.TensorStorage, tb.wrap(np.frombuffer(data, "uint8")))
        return theirs, tb.make(tb.OpenFileFromStorage, storage, None)


def affine(scales, zero_points, axis=0):
    return schema.QuantizationParametersT(
        scale=list(scales), zeroPoint=list(zero_points), quantizedDimension=axis
    )


def run(interpreter, *inputs):
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


def assert_described_alike(ours, theirs):
    assert ours["name"].decode() == theirs["name"]
    assert ours["shape"] == theirs["shape"].tolist()
    assert (ours["signature"] or ours["shape"]) == theirs["shape_signature"].tolist()
    assert (ours["scale"], ours["zero_point"]) == theirs["quantization"]
    given = ours["quantization"] or {"scales": [], "zero_points": [], "axis": 0}
    expected = theirs["quantization_parameters"]
    assert given["scales"] == expected["scales"].tolist()
    assert given["zero_points"] == expected["zero_points"].tolist()
    assert given["axis"] == expected["quantized_dimension"]


def test_every_tensor_of_every_subgraph_is_the_interpreters(tb, rng):
    model = Model()
    for dtype in NAMED_TYPES:
        model.constant(random_values(rng, dtype, (2, 3)))
    model.add_subgraph("other")
    weights = random_values(rng, np.dtype("int8"), (2, 3))
    model.constant(weights, quantization=affine([0.1], [-7]))
    model.constant(weights, quantization=affine([0.1, 2e-9, 30], [1, 0, -128], axis=1))
    model.constant(weights.astype("int64"), quantization=affine([0.1, 0.2], [0, 0]))
    model.tensor("float32", (1, 3, 1), shapeSignature=[-1, 3, -1])
    model.tensor("int16", (4,), isVariable=True, quantization=affine([0.25], [0]))
    theirs, file = model.load(tb)

    places = [(g, i) for g in (0, 1) for i in range(len(model.model.subgraphs[g].tensors))]
    assert tb.FileTensorCount(file) == len(places)
    for index, (subgraph, local) in enumerate(places):
        tensor, ours = file_tensor(tb, file, index)
        details = theirs.get_tensor_details(subgraph)[local]
        table = model.model.subgraphs[subgraph].tensors[local]
        assert_described_alike(ours, details)
        assert ours["dtype"] == np.dtype(details["dtype"]).name
        assert bool(ours["flags"] & constant("TENSOR_VARIABLE")) == table.isVariable
        if table.buffer:
            assert tb.bytes(tensor).tobytes() == theirs.get_tensor(local, subgraph).tobytes()
        else:
            assert ours["allocation_type"] == constant("ALLOCATION_NONE")


def csr(segments, indices):
    return schema.DimensionMetadataT(
        format=schema.DimensionType.SPARSE_CSR,
        arraySegmentsType=schema.SparseIndexVector.Uint16Vector,
        arraySegments=schema.Uint16VectorT(values=segments),
        arrayIndicesType=schema.SparseIndexVector.Uint8Vector,
        arrayIndices=schema.Uint8VectorT(values=indices),
    )


@pytest.mark.parametrize(
    ("order", "block_map", "levels", "count"),
    [
        ([0, 1], [], [4, ([0, 2, 2, 3, 5], [0, 5, 1, 2, 3])], 5),
        ([1, 0], [], [([0, 2], [1, 4]), ([0, 1, 3], [3, 0, 2])], 3),
        ([0, 1, 2], [1], [4, ([0, 1, 1, 3, 4], [1, 0, 1, 0]), 3], 12),
        ([0, 1, 2, 3], [0, 1], [2, ([0, 2, 3], [0, 1, 1]), 2, 3], 18),
    ],
)
def test_sparse_tensors_are_what_densify_makes(tb, order, block_map, levels, count):
    metadata = [
        schema.DimensionMetadataT(denseSize=level) if isinstance(level, int) else csr(*level)
        for level in levels
    ]
    sparsity = schema.SparsityParametersT(
        traversalOrder=order, blockMap=block_map or None, dimMetadata=metadata
    )
    values = np.arange(1, count + 1, dtype="float32")
    model = Model()
    sparse = model.tensor("float32", (4, 6), values.tobytes(), sparsity=sparsity)
    model.operator(Operator.DENSIFY, [sparse], model.tensor("float32", (4, 6)))
    theirs, file = model.load(tb)

    tensor, ours = file_tensor(tb, file, 0)
    told = theirs.get_tensor_details()[0]["sparsity_parameters"]
    assert ours["sparsity"] == {
        "traversal_order": told["traversal_order"].tolist(),
        "block_map": list(told["block_map"]) if block_map else [],
        "levels": [
            (level["array_segments"].tolist(), level["array_indices"].tolist())
            if level["format"]
            else level["dense_size"]
            for level in told["dim_metadata"]
        ],
    }
    assert_same_bits(tb.array(tb.clone(tensor, "float32")), run(theirs))


def test_blockwise_weights_are_what_a_fully_connected_layer_uses(tb, rng):
    weights = random_values(rng, np.dtype("int4"), (4, 64))
    scales = rng.uniform(0.5, 2, (4, 2)).astype("float16")
    details = schema.BlockwiseQuantizationT(scales=0, zeroPoints=-1, blockSize=32)
    blockwise = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization, details=details
    )
    model = Model()
    model.constant(scales)
    inputs = [model.tensor("float32", (64, 64))]
    inputs += [model.tensor("int4", (4, 64), pack(weights), quantization=blockwise), -1]
    model.operator(
        Operator.FULLY_CONNECTED,
        inputs,
        model.tensor("float32", (64, 4)),
        builtinOptionsType=schema.BuiltinOptions.FullyConnectedOptions,
        builtinOptions=schema.FullyConnectedOptionsT(),
    )
    theirs, file = model.load(tb, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    ours = tb.array(tb.clone(file_tensor(tb, file, 2)[0], "float32"))
    # The kernel quantizes its input on the way.
    np.testing.assert_allclose(ours.T, run(theirs, np.eye(64, dtype="float32")), rtol=1e-5)


def test_strings_go_through_gather(tb):
    strings = [b"x", b"", b"y\0z", b"\xff" * 1000]
    data = tb.filled(tb.ToTFLiteStrings, tb.string_tensor(strings))
    model = Model()
    inputs = [model.tensor("string", (4,), data), model.tensor("int32", (3,))]
    model.operator(
        Operator.GATHER,
        inputs,
        model.tensor("string", (3,)),
        builtinOptionsType=schema.BuiltinOptions.GatherOptions,
        builtinOptions=schema.GatherOptionsT(),
    )
    theirs, file = model.load(tb)
    assert tb.strings(file_tensor(tb, file, 0)[0]).tolist() == strings
    expected = [strings[i] for i in (3, 1, 2)]
    assert run(theirs, np.array([3, 1, 2], "int32")).tolist() == expected


@pytest.mark.parametrize(("dtype", "zero_point"), [("int8", -3), ("uint8", 129), ("int16", 0)])
@pytest.mark.parametrize("scales", [[0.1], [2.0], [0.1, 2.0, 3e-3]], ids=str)
def test_ties_away_is_the_reference_kernels_rule(tb, rng, dtype, zero_point, scales):
    steps = np.concatenate([np.arange(-300, 300, 0.5), rng.uniform(-40_000, 40_000, 2000)])
    near = (steps * np.resize(scales, (3, 1))).astype("float32")
    values = np.concatenate([near, np.nextafter(near, 0), np.nextafter(near, np.inf)], axis=1)
    zero_points = [zero_point] * len(scales)
    model = Model()
    source = model.tensor("float32", values.shape)
    target = model.tensor(dtype, values.shape, quantization=affine(scales, zero_points))
    model.operator(Operator.QUANTIZE, [source], target)
    expected = run(model.load(tb)[0], values)

    ours = tb.tensor(dtype, values.shape, quantization=quantization(scales, zero_points))
    tb.CopyTensor(ours, tb.wrap(values), TIES_AWAY)
    assert_same_bits(tb.array(ours), expected)
    tb.CopyTensor(ours, tb.wrap(values), 0)
    assert (tb.array(ours) != expected).any()


@pytest.mark.parametrize(
    ("scales", "zero_points"), [([0.5, 0, 2], [0, 0, 0]), ([0.25], [128]), ([-1], [-129])]
)
def test_odd_parameters_that_it_loads(tb, rng, scales, zero_points):
    model, integers = Model(), random_values(rng, np.dtype("int8"), (3, 4))
    weight = model.constant(integers, quantization=affine(scales, zero_points))
    model.operator(Operator.DEQUANTIZE, [weight], model.tensor("float32", integers.shape))
    theirs, file = model.load(tb)
    ours = tb.array(tb.clone(tb.make(tb.FileTensorAt, file, weight), "float32"))
    np.testing.assert_array_equal(ours, run(theirs))


def test_a_scale_means_nothing_on_what_is_not_an_integer(tb, rng):
    model = Model()
    for dtype in dtypes("bool float16 float32 complex64"):
        model.constant(rng.normal(size=3).astype(dtype), quantization=affine([0.5], [3]))
    text = model.tensor("string", [1], string_data([b"hi"]), quantization=affine([0.5], [3]))
    theirs, file = model.load(tb)
    for index in range(text):
        assert_same_bits(tb.array(file_tensor(tb, file, index)[0]), theirs.get_tensor(index))
    assert tb.strings(file_tensor(tb, file, text)[0]).tolist() == theirs.get_tensor(text).tolist()
