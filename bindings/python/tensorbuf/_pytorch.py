"""What a PyTorch tensor may mean beyond the bytes that its DLPack export shows."""

from __future__ import annotations

import sys
from typing import Any

from ._loaded import is_instance


def is_tensor(source: object) -> bool:
    return is_instance(source, "torch", "Tensor")


def resolved(tensor: Any) -> object:  # noqa: ANN401
    """The values with no gradient, and with any lazy negation or conjugation carried out."""
    return tensor.detach().resolve_conj().resolve_neg()


def with_its_storage(tensor: Any) -> object:  # noqa: ANN401
    """An export holds only the tensor, and `module.half()` or `set_` gives that other memory."""
    return tensor if tensor.requires_grad else tensor.detach()


def check_exportable(tensor: Any) -> None:  # noqa: ANN401
    if tensor.is_neg() or tensor.is_conj():
        kind, call = ("negated", "neg") if tensor.is_neg() else ("conjugated", "conj")
        raise BufferError(
            f"the tensor is a lazily {kind} view, so its memory holds other values; "
            f"array() or resolve_{call}() copies the right ones"
        )
    # PyTorch would export its offset from NULL as an address.
    is_strided = tensor.layout == sys.modules["torch"].strided
    if (
        is_strided
        and tensor.numel()
        and tensor.data_ptr() == tensor.storage_offset() * tensor.element_size()
    ):
        raise BufferError(
            "the tensor has no memory: it is fake or a wrapper, or its storage was freed"
        )


def forbid_resizing(tensor: Any) -> None:  # noqa: ANN401
    """Growing would free the memory that we share. PyTorch forbids it only for NumPy's sake."""
    storage = tensor.untyped_storage()
    if tensor.is_cpu and tensor.numel() and storage.resizable() and "numpy" in sys.modules:
        torch = sys.modules["torch"]
        torch.empty(0, dtype=torch.uint8, device="cpu").set_(storage).numpy()
