"""Which of TensorFlow's tensors can leave through DLPack."""

from __future__ import annotations

import sys
from typing import Any

from ._loaded import is_instance

_EXPORTED_TYPES = {
    *("bool", "bfloat16", "float16", "float32", "float64", "complex64", "complex128"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
}


def cannot_export(source: Any) -> bool:  # noqa: ANN401
    """Asking TensorFlow is no way to find out: for strings and handles it ends the process."""
    return (
        "tensorflow" in sys.modules
        and any(is_instance(source, "tensorflow", kind) for kind in ("Tensor", "Variable"))
        and source.dtype.name not in _EXPORTED_TYPES
    )


def values_of(tensor: Any) -> object:  # noqa: ANN401
    """The values as a NumPy array."""
    if tensor.dtype.is_quantized or not tensor.dtype.is_numpy_compatible:
        raise TypeError(f"TensorFlow's {tensor.dtype.name} has no values that a tensor can hold")
    # In NumPy's own type, a lone string would lose the NULs at its end.
    return tensor.__array__(object if tensor.dtype.name == "string" else None)
