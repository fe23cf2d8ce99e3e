"""Makes .tflite files from dicts. Passing the same dict or list twice shares it in the file."""

import struct

import flatbuffers
import numpy as np

# Each table's fields in the order of their ids. A kind is a NumPy code or a table's name, and is in
# brackets for a vector.
TABLES = {
    "model": "version:u4 _ subgraphs:[subgraph] description:text buffers:[buffer] _ _"
    " signature_defs:[signature]",
    "subgraph": "tensors:[tensor] inputs:[i4] outputs:[i4] _ name:text",
    "signature": "inputs:[map] outputs:[map] key:text _ subgraph_index:u4",
    "map": "name:text tensor_index:u4",
    "buffer": "data:[u1] offset:u8 size:u8",
    "tensor": "shape:[i4] type:u1 buffer:u4 name:text quantization:quantization is_variable:u1"
    " sparsity:sparsity shape_signature:[i4] has_rank:u1 _ external_buffer:u4",
    "quantization": "_ _ scale:[f4] zero_point:[i8] details_type:u1 details:blockwise"
    " quantized_dimension:i4",
    "blockwise": "scales:i4 zero_points:i4 block_size:i4 block_shape:[i4]",
    "sparsity": "traversal_order:[i4] block_map:[i4] dim_metadata:[level]",
    "level": "format:u1 dense_size:i4 segments_type:u1 segments:list indices_type:u1 indices:list",
    "list": "values:[as_given]",
}
SCALARS = {"u1": "Uint8", "i4": "Int32", "u4": "Uint32", "u8": "Uint64"}

FLOAT32, FLOAT16, INT32, UINT8, INT64, STRING = range(6)
INT8, RESOURCE, VARIANT, INT4 = 9, 13, 14, 17


class _Builder(flatbuffers.Builder):
    def __init__(self):
        super().__init__()
        self.built = {}

    def add(self, kind, value):
        key = (kind, id(value))
        if key not in self.built:
            self.built[key] = value, self._add(kind, value)
        return self.built[key][1]

    def _add(self, kind, value):
        if kind == "text":
            return self.CreateString(value)
        if kind in TABLES:
            return self._add_table(kind, value)
        item = kind.strip("[]")
        if item not in TABLES:
            items = np.frombuffer(value, "u1") if isinstance(value, bytes) else value
            return self.CreateNumpyVector(np.asarray(items, None if item == "as_given" else item))
        tables = [self.add(item, table) for table in value]
        self.StartVector(4, len(tables), 4)
        for table in reversed(tables):
            self.PrependUOffsetTRelative(table)
        return self.EndVector()

    def _add_table(self, table, values):
        fields = [field.partition(":")[::2] for field in TABLES[table].split()]
        slots = []
        for name, value in values.items():
            kind = dict(fields)[name]
            slot = fields.index((name, kind))
            slots.append((slot, kind, value if kind in SCALARS else self.add(kind, value)))
        self.StartObject(len(fields))
        for slot, kind, value in slots:
            getattr(self, f"Prepend{SCALARS.get(kind, 'UOffsetTRelative')}Slot")(slot, value, 0)
        return self.EndObject()


def build(**fields):
    builder = _Builder()
    builder.Finish(builder.add("model", {"version": 3, **fields}), b"TFL3")
    return bytes(builder.Output())


def of_tensors(*tensors, **fields):
    """A model of one subgraph. A tensor's `data`, bytes or an array, gets a buffer."""
    buffers, tables = [{}], [dict(tensor) for tensor in tensors]
    for table in tables:
        if (data := table.pop("data", None)) is not None:
            table["buffer"] = len(buffers)
            buffers.append({"data": data if isinstance(data, bytes) else data.tobytes()})
    return build(subgraphs=[{"tensors": tables}], buffers=buffers, **fields)


def blockwise(scales, zero_points, block_size, **fields):
    details = {"scales": scales, "zero_points": zero_points, "block_size": block_size, **fields}
    return {"details_type": 2, "details": details}


def dense(size):
    return {"dense_size": size}


def csr(segments, indices, dtype="int32"):
    tag = 1 + ["int32", "uint16", "uint8"].index(dtype)
    return {
        "format": 1,
        "segments_type": tag,
        "segments": {"values": np.array(segments, dtype)},
        "indices_type": tag,
        "indices": {"values": np.array(indices, dtype)},
    }


def string_data(strings):
    offsets = np.cumsum([4 * (len(strings) + 2), *map(len, strings)])
    return struct.pack(f"<{len(strings) + 2}i", len(strings), *offsets) + b"".join(strings)
