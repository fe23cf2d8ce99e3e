"""Element types."""

from __future__ import annotations

import itertools
import sys
from typing import Any, Literal, Protocol, TypeAlias, final, get_args

from . import _native
from ._loaded import is_instance


class _NumPyDType(Protocol):
    @property
    def isnative(self) -> bool: ...


class _PyTorchOrTensorFlowDType(Protocol):
    @property
    def is_complex(self) -> bool: ...


DTypeLike: TypeAlias = str | type | _NumPyDType | _PyTorchOrTensorFlowDType
System: TypeAlias = Literal[
    "tensorflow", "tflite", "tflite_schema", "onnx", "dlpack", "ggml", "onnxruntime"
]

# `System` lists them in the order of their TB_SYSTEM_* numbers.
_SYSTEMS = {system: number for number, system in enumerate(get_args(System), start=1)}
# In the order of the TB_FAMILY_* numbers.
_KINDS = dict(
    enumerate(("bool", "int", "uint", "float", "complex", "float", "string", "opaque"), 1)
)
_PYTHON_TYPES: dict[type, str] = {
    bool: "bool",
    int: "int64",
    float: "float64",
    complex: "complex128",
    str: "string",
    bytes: "string",
}


@final
class DType(str):
    """An element type. It is its own name in NumPy, so `t.dtype == "float32"` works."""

    __slots__ = ()

    def __new__(cls, dtype: DTypeLike) -> DType:
        """The type for a name, a scalar type, or a dtype of NumPy, PyTorch or TensorFlow."""
        return BY_CODE[type_code(dtype)]

    def __eq__(self, other: object) -> bool:
        """Like NumPy's dtypes, it equals each way to spell it."""
        try:
            return self.name == _name_of(other)
        except TypeError:
            return NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__

    def __reduce__(self) -> tuple[type[DType], tuple[str]]:
        return DType, (self.name,)

    @property
    def name(self) -> str:
        """The name, as a plain string."""
        return str(self)

    @property
    def code(self) -> int:
        """The type's number in the C API."""
        return _CODES[self.name]

    @property
    def bits(self) -> int:
        """The bits in one element, or in one block of a ggml type."""
        return _native.type_bits(self.code)

    @property
    def block_length(self) -> int:
        """How many elements those bits hold: 1 unless it is a ggml type."""
        return _native.type_block_length(self.code)

    def to_foreign(self, system: System) -> int | None:
        """The type's number in another system, or None if that system lacks it."""
        code = _native.type_to_foreign(self.code, _system_code(system))
        return code if code >= 0 else None

    @staticmethod
    def from_foreign(code: int, system: System) -> DType | None:
        """The type that another system numbers `code`, or None if tensorbuf lacks it."""
        return BY_CODE.get(_native.type_from_foreign(code, _system_code(system)))


def dtypes() -> tuple[DType, ...]:
    """All element types."""
    return tuple(BY_CODE.values())


def type_code(dtype: DTypeLike) -> int:
    """The C API's number for a type."""
    name = _name_of(dtype)
    if name not in _CODES:
        raise TypeError(f"there is no dtype {name!r}; the dtypes are {', '.join(_CODES)}")
    return _CODES[name]


def kind_of(dtype: DType) -> str:
    """The sort of thing that the values are. ggml's blocks stand for floats."""
    return _KINDS[_native.type_family(dtype.code)]


def is_float_type(dtype: DType) -> bool:
    """Whether floats can be converted to it, and stay floats."""
    return kind_of(dtype) == "float" and dtype.block_length == 1


def _name_of(dtype: Any) -> str:  # noqa: ANN401
    if isinstance(dtype, str):
        return str(dtype)
    if isinstance(dtype, type) and dtype in _PYTHON_TYPES:
        return _PYTHON_TYPES[dtype]
    numpy_dtype = getattr(sys.modules.get("numpy"), "dtype", None)
    if numpy_dtype is not None and isinstance(dtype, numpy_dtype | type):
        described = numpy_dtype(dtype)
        if described.kind in "SUT":
            return "string"
        return str(described.name if described.isnative else described.str)
    if is_instance(dtype, "torch", "dtype"):
        return str(dtype).removeprefix("torch.")
    if is_instance(dtype, "tensorflow", "DType"):
        return str(dtype.name)
    raise TypeError(
        "dtype must be a name, a scalar type, or a dtype of NumPy, PyTorch or TensorFlow, "
        f"not {dtype!r}"
    )


def _system_code(system: System) -> int:
    if system not in _SYSTEMS:
        raise ValueError(f"there is no system {system!r}; the systems are {', '.join(_SYSTEMS)}")
    return _SYSTEMS[system]


_CODES = {
    _native.type_name(code): code
    for code in itertools.takewhile(lambda code: code > 0, map(_native.type_at, itertools.count()))
}
BY_CODE = {code: str.__new__(DType, name) for name, code in _CODES.items()}
_native.register_types(_CODES, type_code)
