"""Recognizing our own memory in a buffer, so that a round trip does not keep the one before."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _native
from ._loaded import is_instance

if TYPE_CHECKING:
    from ._storage import Storage


def owner_of(exporter: object) -> _native.Handle | None:
    """The tensor or storage that memoryviews and NumPy's arrays lead back to, if any."""
    while isinstance(exporter, memoryview) or is_instance(exporter, "numpy", "ndarray"):
        exporter = getattr(exporter, "obj" if isinstance(exporter, memoryview) else "base")
    return exporter if isinstance(exporter, _native.Handle) else None


def storage_over(view: memoryview, start: int, size: int) -> Storage:
    """A storage for `size` bytes from `start` bytes past the view's first element."""
    owner = owner_of(view)
    part = None if owner is None else _native.part_under_view(view, start, size, owner)
    return _native.wrap_view(view, start, size) if part is None else part
