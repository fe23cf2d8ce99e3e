"""`load_file` and `save_file` as `safetensors.torch` has them, for every format. Needs PyTorch."""

from __future__ import annotations

import os
from collections.abc import Mapping

import torch  # type: ignore[import-not-found, unused-ignore]

from . import _file
from ._convert import values_of
from ._save_options import names_format
from ._storage import Path
from ._tensor import Tensor
from ._writer import Format, Writer

__all__ = ["load_file", "save_file"]

# PyTorch's name for two of these to a byte.
_FLOAT4, _FLOAT4_PAIRS = "float4_e2m1fn", "float4_e2m1fn_x2"


def load_file(filename: Path, device: str | int | torch.device = "cpu") -> dict[str, torch.Tensor]:
    """The tensors of any file or model that `tensorbuf.open` takes. Writes never reach the file.

    Tied weights come back as one tensor. Quantized ones come as float32, and those with no data,
    such as an ONNX model's inputs, are left out.
    """
    with _file.open(filename) as file:
        is_mapped = any(file.info(key).mapped for key in file)
    loaded: dict[str, torch.Tensor] = {}
    by_place: dict[object, tuple[Tensor, torch.Tensor]] = {}
    with _file.open(filename, copy_on_write=is_mapped, in_memory=not is_mapped) as file:
        for key in file:
            if not file.info(key).has_data:
                continue
            tensor = _plain(key, file[key])
            place = (
                (tensor.address, tensor.dtype.code, tensor.shape, tensor.strides)
                if tensor.size
                else key
            )
            if place not in by_place:
                by_place[place] = tensor, _to_torch(tensor).to(device)
            loaded[key] = by_place[place][1]
        return loaded | {name: loaded[kept] for name, kept in file.ties.items()}


def save_file(
    tensors: Mapping[str, torch.Tensor], filename: Path, metadata: Mapping[str, str] | None = None
) -> None:
    """Saves as safetensors, unless the suffix is .gguf or .npz. Any strides and device will do.

    Except in an npz, tied weights are stored once, and the metadata maps each other name to it.
    """
    if not isinstance(tensors, Mapping):
        raise TypeError(f"tensors must map names to tensors, not be a {type(tensors).__name__}")
    format: Format = (
        "gguf"
        if names_format(filename, "gguf")
        else "npz"
        if names_format(filename, "npz")
        else "safetensors"
    )
    entries = dict(metadata or {})
    stored: dict[str, torch.Tensor] = {}
    first_names: dict[object, str] = {}
    for name, tensor in tensors.items():
        if (
            not isinstance(tensor, torch.Tensor)
            or tensor.layout != torch.strided
            or tensor.is_meta
            or tensor.is_quantized
        ):
            raise ValueError(f"{name!r} is not a dense, unquantized torch.Tensor with data")
        kept = first_names.setdefault(_identity(tensor) if tensor.numel() else name, name)
        if (
            kept == name
            or format == "npz"
            or name == "format"
            or entries.setdefault(name, kept) != kept
        ):
            stored[name] = tensor
    if format == "safetensors" and len(stored) < len(tensors):
        entries.setdefault("format", "pt")  # Transformers refuses metadata without it.
    with Writer(os.fspath(filename), format=format) as writer:
        for key, value in entries.items():
            writer.add_metadata(key, value)
        for name, tensor in stored.items():
            writer.declare(name, *_layout(tensor))
        for name, tensor in stored.items():
            writer.write(name, _from_torch(tensor))


def _identity(tensor: torch.Tensor) -> object:
    lazy_signs = tensor.is_conj(), tensor.is_neg()
    return tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride(), lazy_signs


def _plain(key: str, tensor: Tensor) -> Tensor:
    """Dense, of a type that PyTorch has, and aligned for it."""
    if tensor.sparsity is not None:
        tensor = tensor.to_dense()
    if tensor.quantization is not None or tensor.dtype.block_length > 1:
        return tensor.astype("float32")
    if tensor.dtype == _FLOAT4:
        return tensor
    if tensor.dtype.bits < 8:
        return tensor.astype("uint8" if tensor.dtype.startswith("u") else "int8")
    if not isinstance(getattr(torch, tensor.dtype, None), torch.dtype):
        raise TypeError(f"tensor {key!r} is of {tensor.dtype}, which PyTorch has no type for")
    is_misaligned = tensor.size and (tensor.address or 0) % (tensor.dtype.bits // 8)
    return tensor.copy() if is_misaligned else tensor


def _to_torch(tensor: Tensor) -> torch.Tensor:
    # Older versions of PyTorch have these types, but do not take them through DLPack.
    if tensor.dtype.startswith(("float8", "float4")):
        dtype = getattr(torch, _FLOAT4_PAIRS if tensor.dtype == _FLOAT4 else tensor.dtype)
        return torch.from_dlpack(tensor.view("uint8")).view(dtype)
    return torch.from_dlpack(tensor)


def _layout(tensor: torch.Tensor) -> tuple[tuple[int, ...], str]:
    dtype = str(tensor.dtype).removeprefix("torch.")
    if dtype != _FLOAT4_PAIRS:
        return tuple(tensor.shape), dtype
    *rows, pairs = tensor.shape or (1,)
    return (*rows, 2 * pairs), _FLOAT4


def _from_torch(tensor: torch.Tensor) -> object:
    shape, dtype = _layout(tensor)
    values = tensor.detach().cpu()
    if not dtype.startswith(("float8", "float4")):
        return values
    return (
        values_of(values.view(torch.uint8).contiguous().reshape(-1), None)
        .view(dtype)
        .reshape(shape)
    )
