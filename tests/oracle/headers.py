"""The constants, structs and functions of the public headers, as ctypes sees them."""

import ctypes
import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEXT = re.sub(
    r"//.*", "", "".join(path.read_text() for path in (ROOT / "include/tensorbuf").glob("*.h"))
)

STRUCTS = dict(re.findall(r"typedef struct (\w+) \{(.*?)\}", TEXT, re.DOTALL))
FUNCTIONS = {
    name: (result, parameters)
    for result, name, parameters in re.findall(r"^(\w[\w *]*) TB_(\w+)\(([^;]*)\);", TEXT, re.M)
}

_types = {
    "void": None,
    "void*": ctypes.c_void_p,
    "char*": ctypes.c_char_p,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    "int32_t": ctypes.c_int32,
    "int64_t": ctypes.c_int64,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
    "TB_Deallocator": ctypes.c_void_p,
}
_ALIASES = {alias: name for name, alias in re.findall(r"typedef (\w+) (\w+);", TEXT)}


def constant(name):
    return int(re.search(rf"\bTB_{name} = (-?\w+)", TEXT)[1], 0)


def c_type(text):
    """The ctypes form of a C type. Pointers to other projects' structs are plain addresses."""
    name = re.sub(r"struct \w+", "void", text).replace("const", "").replace(" ", "")
    if name in _ALIASES:
        return c_type(_ALIASES[name])
    if name in STRUCTS and name not in _types:
        fields = [_field(field, STRUCTS[name]) for field in STRUCTS[name].split(";")[:-1]]
        _types[name] = type(name, (ctypes.Structure,), {"_fields_": fields})
    return _types[name] if name in _types else ctypes.POINTER(c_type(name.removesuffix("*")))


def parameter_types(parameters):
    """A callback is a plain address, for which any CFUNCTYPE or None may be passed."""
    plain = re.sub(r"\w+ \(\*(\w+)\)\(.*?\)", r"void* \1", parameters)
    return [c_type(text) for text in re.findall(r"(\w[\w *]*) \w+(?:,|$)", plain)]


def _field(text, struct):
    if callback := re.search(r"(\w+) \(\*(\w+)\)\((.*)\)", text, re.DOTALL):
        result, name, parameters = callback.groups()
        return name, ctypes.CFUNCTYPE(c_type(result), *parameter_types(parameters))
    kind, name = text.strip().rsplit(" ", 1)
    # ctypes would cut text at its first NUL, whatever length stands beside it.
    return name, ctypes.c_void_p if f" {name}_length;" in struct else c_type(kind)
