"""Getting a failure to send or receive shared memory past the threads that would swallow it."""

from __future__ import annotations

import sys
from typing import NoReturn, final


@final
class Undelivered:
    """Stands for a tensor or a storage that could not be received. Each use raises the cause."""

    def __init__(self, error: Exception) -> None:
        self._kind, self._args = type(error), error.args

    def __repr__(self) -> str:
        return f"<shared memory that was not delivered: {self._kind(*self._args)}>"

    def _fail(self, *args: object) -> NoReturn:
        raise self._kind(*self._args)

    __getattr__ = __getitem__ = __setitem__ = __len__ = __iter__ = __eq__ = _fail
    __buffer__ = __reduce_ex__ = _fail


def receive(error: Exception) -> Undelivered:
    """Raises the error, unless a Pool is receiving: it would lose the job, and wait for ever."""
    if _is_inside("multiprocessing.pool", "worker", "_handle_results"):
        return Undelivered(error)
    try:
        raise error
    finally:
        del error  # Or a cycle would keep the callers' tensors.


def would_be_dropped() -> bool:
    """Whether a Queue's thread is sending. It prints an error, and the receiver waits for ever."""
    return _is_inside("multiprocessing.queues", "_feed")


def _is_inside(module: str, *functions: str) -> bool:
    """Whether one of the functions led here, with none of the user's code in between."""
    frame = sys._getframe()
    while frame.f_back is not None:
        frame = frame.f_back
        name, function = frame.f_globals.get("__name__", ""), frame.f_code.co_name
        if name == module and function in functions:
            return True
        if not name.startswith(("multiprocessing.", "tensorbuf.")):
            break
    return False
