"""The constants, structs and functions of api/tensorbuf.json, as ctypes sees them."""

import ctypes
import functools
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tools"))
from generate import model  # noqa: E402

_API = model.load()
_CONSTANTS = {each.name: each.value for each in _API.constants}
_STRUCTS = {each.name: each for each in _API.structs}
_SCALARS = {
    "i32": ctypes.c_int32,
    "i64": ctypes.c_int64,
    "u32": ctypes.c_uint32,
    "u64": ctypes.c_uint64,
    "usize": ctypes.c_size_t,
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
}


def constant(name):
    return _CONSTANTS[f"TB_{name}"]


@functools.cache
def c_type(struct_name):
    fields = {field.name: field.type for field in _STRUCTS[struct_name].fields}
    members = [(name, _field_type(name, fields)) for name in fields]
    return type(struct_name, (ctypes.Structure,), {"_fields_": members})


def functions(library="tensorbuf"):
    """Each function's description, by its name without the prefix."""
    return {each.name.split("_", 1)[1]: each for each in model.load(library).functions}


def signature(function):
    """The result type and the parameter types."""
    return _type(function.result), [_type(each.type) for each in function.parameters]


def _type(type_):
    """A callback is a plain address, for which any CFUNCTYPE or None may be passed."""
    if type_.scalar:
        return _SCALARS[type_.scalar]
    if type_.kind == "void":
        return None
    if type_.kind == "struct":
        return c_type(type_.name)
    if type_.kind == "callback" or type_.to.kind in ("void", "opaque"):
        return ctypes.c_void_p
    return ctypes.c_char_p if type_.to.scalar == "char" else ctypes.POINTER(_type(type_.to))


def _field_type(name, fields):
    if fields[name].kind == "callback":
        result, parameters = signature(fields[name])
        return ctypes.CFUNCTYPE(result, *parameters)
    # ctypes would cut text at its first NUL, whatever length stands beside it.
    return ctypes.c_void_p if f"{name}_length" in fields else _type(fields[name])
