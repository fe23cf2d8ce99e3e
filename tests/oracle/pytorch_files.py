"""Files as torch.save makes them, through Python's own pickle and zipfile and with no PyTorch.

A NumPy array stands for a tensor, and the array that it is a view of for its storage.
"""

import collections
import io
import pickle
import struct
import sys
import types
import zipfile
from unittest import mock

import numpy as np

STORAGE_TYPES = {
    "float32": "Float",
    "float64": "Double",
    "float16": "Half",
    "int64": "Long",
    "int32": "Int",
    "int16": "Short",
    "int8": "Char",
    "uint8": "Byte",
    "bool": "Bool",
    "complex64": "ComplexFloat",
}
_modules = {name: types.ModuleType(name) for name in ("torch", "torch._utils")}


def named(module, name):
    """What pickle saves as a reference to this name."""
    if not hasattr(_modules[module], name):
        setattr(_modules[module], name, type(name, (), {"__module__": module}))
    return getattr(_modules[module], name)


class Call:
    def __init__(self, function, *arguments):
        self.reduced = function, arguments

    def __reduce__(self):
        return self.reduced


class Storage:
    def __init__(self, array):
        self.array = array


def view(storage, offset, shape, strides):
    """A tensor that need not lie within its storage."""
    rebuild = named("torch._utils", "_rebuild_tensor_v2")
    return Call(rebuild, Storage(storage), offset, shape, strides, False, collections.OrderedDict())


class _Pickler(pickle.Pickler):
    def __init__(self, stream, protocol):
        super().__init__(stream, protocol)
        self.storages = {}

    def reducer_override(self, value):
        if not isinstance(value, np.ndarray):
            return NotImplemented
        base = value.base if isinstance(value.base, np.ndarray) else value
        offset = (value.ctypes.data - base.ctypes.data) // value.itemsize
        strides = tuple(stride // value.itemsize for stride in value.strides)
        return view(base, offset, value.shape, strides).reduced

    def persistent_id(self, value):
        if not isinstance(value, Storage):
            return None
        array = value.array
        key, _ = self.storages.setdefault(id(array), (str(len(self.storages)), array))
        kind = named("torch", f"{STORAGE_TYPES[array.dtype.name]}Storage")
        return "storage", kind, key, "cpu", array.size


def pickled(value, protocol=2):
    """The pickle, and each storage by its key."""
    stream = io.BytesIO()
    pickler = _Pickler(stream, protocol)
    with mock.patch.dict(sys.modules, _modules):
        pickler.dump(value)
    return stream.getvalue(), dict(pickler.storages.values())


def zipped(data, storages=None, method=zipfile.ZIP_STORED, byte_order="little"):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", method) as file:
        file.writestr("archive/data.pkl", data)
        file.writestr("archive/byteorder", byte_order)
        for key, array in (storages or {}).items():
            stored = array.byteswap() if byte_order == "big" else array
            file.writestr(f"archive/data/{key}", stored.tobytes("A"))
    return stream.getvalue()


def archive(value, protocol=2, **options):
    return zipped(*pickled(value, protocol), **options)


def legacy(value, protocol=2):
    data, storages = pickled(value, protocol)
    start = b"".join(pickle.dumps(part, protocol) for part in (0x1950A86A20F9469CFC6C, 1001, {}))
    bodies = (struct.pack("<q", array.size) + array.tobytes("A") for array in storages.values())
    return start + data + pickle.dumps(list(storages), protocol) + b"".join(bodies)
