"""Asking a producer for its DLPack capsule."""

from __future__ import annotations

import contextlib
from typing import Any

# From the newest keywords to none, since a producer refuses those that it is too old for.
_KEYWORDS: list[dict[str, Any]] = [
    {"max_version": (1, 3), "copy": False},
    {"max_version": (1, 3)},
]


def capsule_of(producer: Any) -> object:  # noqa: ANN401
    """A capsule over the producer's own memory."""
    for keywords in _KEYWORDS:
        with contextlib.suppress(TypeError):
            return producer.__dlpack__(**keywords)
    return producer.__dlpack__()
