"""Passing shared memory through multiprocessing's queues, pipes and pools (see handover_*.cc)."""

from __future__ import annotations

import multiprocessing.reduction
import os
import sys
import time
import weakref
from collections.abc import Callable
from typing import Any

from . import _lingering, _native, _pickling, _undelivered  # noqa: F401
from ._storage import Storage
from ._tensor import Tensor

_COPY_PROTOCOL = 4
_SECONDS_FOR_A_CLAIM = 1


class _Loan:
    """Unpickles as its storage: by pickle's memo, once for all the views in a message."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def __reduce__(self) -> tuple[Any, ...]:
        try:
            return _claim, (_issue_ticket(self._storage),)
        except (OSError, MemoryError) as error:
            if not _undelivered.would_be_dropped():
                raise
            return _undelivered.receive, (error.with_traceback(None),)


# Those in the messages that are being pickled, by address and read-only state.
_loans: weakref.WeakValueDictionary[tuple[int, bool], _Loan] = weakref.WeakValueDictionary()
# What was received without its descriptor, by address. Each view lives as long as its root.
_without_descriptor: weakref.WeakValueDictionary[int | None, memoryview] = (
    weakref.WeakValueDictionary()
)
# How many tickets had been claimed when a wait for the next claim was last in vain.
_stalled_at = -1


def _descriptor_limit() -> int:
    if sys.platform == "win32":
        return 2**24
    import resource

    return resource.getrlimit(resource.RLIMIT_NOFILE)[0]


def _lend(storage: Storage) -> tuple[_Loan, int]:
    """A loan that covers the storage, and where the storage starts in it."""
    root = storage.root
    if (address := root.address) is None:
        # Work is pending. If this is the worker's own view, the root would wait for the worker.
        return _Loan(storage), 0
    return _loans.setdefault((address, root.readonly), _Loan(root)), storage.root_offset


def _issue_ticket(storage: Storage) -> bytes:
    if not storage.shared:
        raise OSError(
            "this shared memory cannot be passed on, because it was received when the process was "
            "short of descriptors: raise `ulimit -n`, or send a copy()"
        )
    _let_receivers_catch_up()
    return _native.issue_ticket(storage)


def _let_receivers_catch_up() -> None:
    """Earlier messages hold descriptors until they are read, and a quick sender would run out."""
    global _stalled_at
    held, claims = _native.loan_counts()
    if held <= len(_loans) or claims == _stalled_at or not _half_the_descriptors_are_taken():
        return
    deadline = time.monotonic() + _SECONDS_FOR_A_CLAIM
    while held > len(_loans):
        if time.monotonic() > deadline:
            _stalled_at = claims
            return
        time.sleep(0.002)
        before, (held, claims) = claims, _native.loan_counts()
        if claims != before:
            deadline = time.monotonic() + _SECONDS_FOR_A_CLAIM


def _half_the_descriptors_are_taken() -> bool:
    if sys.platform == "win32":
        return False
    lowest_free = os.eventfd(0)
    os.close(lowest_free)
    return lowest_free > _descriptor_limit() // 2


def _claim(ticket: bytes) -> Storage | _undelivered.Undelivered:
    try:
        # The last eighth of the descriptors is left to the rest of the program.
        storage = _native.claim(ticket, _descriptor_limit() * 7 // 8)
    except (OSError, MemoryError) as error:
        return _undelivered.receive(error)
    if storage.shared:
        return storage
    view = _without_descriptor[storage.address] = memoryview(storage)
    return _native.wrap_view(view, 0, view.nbytes)


def _travels_by_ticket(storage: Storage) -> bool:
    """Also true of shared memory that cannot travel, for which a copy must not pass."""
    return storage.shared or (
        bool(_without_descriptor) and storage.root.address in _without_descriptor
    )


def _rebuild(function: Callable[..., object], storage: object, *args: object) -> object:
    return storage if isinstance(storage, _undelivered.Undelivered) else function(storage, *args)


def _reduce_storage(storage: Storage) -> tuple[Any, ...]:
    if not _travels_by_ticket(storage):
        return storage.__reduce_ex__(_COPY_PROTOCOL)
    loan, start = _lend(storage)
    return _rebuild, (Storage.__getitem__, loan, slice(start, start + storage.nbytes))


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    # The library owns a string tensor's memory, so none can be made over an import.
    if (
        not tensor.has_data
        or tensor.dtype.name == "string"
        or not _travels_by_ticket(tensor.storage)
    ):
        return tensor.__reduce_ex__(_COPY_PROTOCOL)
    loan, start = _lend(tensor.storage)
    function, args = _pickling.reduce_over(loan, tensor, tensor.strides, start + tensor.offset)
    return _rebuild, (function, *args)


multiprocessing.reduction.ForkingPickler.register(Storage, _reduce_storage)
multiprocessing.reduction.ForkingPickler.register(Tensor, _reduce_tensor)
