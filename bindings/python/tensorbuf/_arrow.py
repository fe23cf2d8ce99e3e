"""Tensors as Arrow arrays, in the type that a consumer asks for."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _lists, _native

if TYPE_CHECKING:
    from ._tensor import Tensor

_NULLABLE = 2
# By the format and the extension of the innermost level.
_DTYPES = {
    ("b", ""): "bool",
    ("c", "arrow.bool8"): "bool",
    **{(code, ""): f"int{8 << at}" for at, code in enumerate("csil")},
    **{(code, ""): f"uint{8 << at}" for at, code in enumerate("CSIL")},
    **{(code, ""): f"float{16 << at}" for at, code in enumerate("efg")},
    **{(code, ""): "string" for code in "UZ"},
}


class _Level(NamedTuple):
    """What makes an Arrow type, or the type of its items, equal to another."""

    format: str
    extension: str
    parameters: dict[str, Any]
    nullable: bool


def export(
    tensor: Tensor, requested_schema: object, allow_copy: bool, utf8: bool
) -> tuple[object, object]:
    """The schema and array capsules. Asking for another type allows the copy that it needs."""
    if requested_schema is None:
        return _native.to_arrow_capsules(tensor, allow_copy, utf8, False)
    wanted = _levels(requested_schema)
    rows, items = wanted[0], wanted[-1]
    dtype = _DTYPES.get((items.format, items.extension))
    if dtype is None or (dtype == "string") != (tensor.dtype == "string"):
        advice = "; ask for large_string or large_binary" if tensor.dtype == "string" else ""
        raise BufferError(
            f"requested_schema is {_describe(wanted)}, which {tensor.dtype} cannot become{advice}"
        )
    # pyarrow asks for an extension type by its lists alone, which hides any permutation. So rows
    # are flattened only if their order is beyond doubt.
    as_lists = (
        len(wanted) == 2 and not rows.extension and (tensor.ndim == 2 or tensor.is_contiguous)
    )
    if dtype != tensor.dtype:
        tensor = _convert_exactly(tensor, dtype)
    elif allow_copy and not tensor.is_contiguous and "permutation" not in rows.parameters:
        tensor = tensor.copy()
    allow_copy = items.format == "b" if dtype == "bool" else allow_copy
    schema, array = _native.to_arrow_capsules(tensor, allow_copy, items.format == "U", as_lists)
    if (given := _levels(schema)) != wanted:
        raise BufferError(
            f"requested_schema is {_describe(wanted)}, but the tensor gives {_describe(given)}"
        )
    return schema, array


def _levels(schema: object) -> list[_Level]:
    levels: list[_Level] = []
    for code, metadata, flags in _native.arrow_schema_levels(schema):
        extension = metadata.get("ARROW:extension:name", "")
        parameters = {}
        if extension == "arrow.fixed_shape_tensor":
            given = json.loads(metadata["ARROW:extension:metadata"])
            unpermuted = list(range(len(given["shape"])))
            parameters = {key: value for key, value in given.items() if value}
            if parameters.get("permutation") == unpermuted:
                del parameters["permutation"]
        # At the top, that is a mark on the column and no part of its type.
        levels.append(_Level(code, extension, parameters, not levels or bool(flags & _NULLABLE)))
    return levels


def _describe(levels: list[_Level]) -> str:
    return " of ".join(
        f"Arrow's {level.extension or repr(level.format)}"
        + (f" {level.parameters}" if level.parameters else "")
        + ("" if level.nullable else ", not nullable")
        for level in levels
    )


def _convert_exactly(tensor: Tensor, dtype: str) -> Tensor:
    values = tensor.astype("float64" if tensor.is_quantized else _lists.widest(tensor.dtype))
    converted = values.astype(dtype)
    back = converted.astype(values.dtype)
    # NaN equals only as bytes, and 0.0 equals -0.0 only as a number.
    returns = back.tobytes() == values.tobytes() or memoryview(back) == memoryview(values)
    # What wraps or saturates on the way there may do so on the way back too.
    if not returns or (values.size and _range(converted) != _range(values)):
        raise ValueError(
            f"requested_schema asks for {dtype}, which would change some of the {tensor.dtype} "
            "values; astype() converts them all the same"
        )
    return converted


def _range(tensor: Tensor) -> tuple[float, float, int]:
    return _native.value_range(tensor, _lists.widest(tensor.dtype).code)
