"""Passing shared memory through multiprocessing's queues, pipes and pools (see handover.cc)."""

from __future__ import annotations

import multiprocessing
import multiprocessing.reduction
import multiprocessing.util
import time
import weakref
from typing import Any

from . import _native, _pickling
from ._storage import Storage
from ._tensor import Tensor

_COPY_PROTOCOL = 4
_SECONDS_TO_LINGER = 5
# Below that of a queue's own finalizer, which sends its last messages.
_EXIT_PRIORITY = -10


class _Loan:
    """Unpickles as its storage: by pickle's memo, once for all the views in a message."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    def __reduce__(self) -> tuple[Any, ...]:
        return _claim, (_native.issue_ticket(self._storage),)


# Those in the messages that are being pickled, by address and read-only state.
_loans: weakref.WeakValueDictionary[tuple[int, bool], _Loan] = weakref.WeakValueDictionary()


def _lend(storage: Storage) -> tuple[_Loan, int]:
    """A loan that covers the storage, and where the storage starts in it."""
    root = storage.root
    if (address := root.address) is None:
        # Work is pending. If this is the worker's own view, the root would wait for the worker.
        return _Loan(storage), 0
    return _loans.setdefault((address, root.readonly), _Loan(root)), storage.root_offset


def _claim(ticket: bytes) -> Storage:
    return _native.claim(ticket)


def _reduce_storage(storage: Storage) -> tuple[Any, ...]:
    if not storage.shared:
        return storage.__reduce_ex__(_COPY_PROTOCOL)
    loan, start = _lend(storage)
    return Storage.__getitem__, (loan, slice(start, start + storage.nbytes))


def _reduce_tensor(tensor: Tensor) -> tuple[Any, ...]:
    # The library owns a string tensor's memory, so none can be made over an import.
    if not tensor.shared or tensor.dtype.name == "string":
        return tensor.__reduce_ex__(_COPY_PROTOCOL)
    loan, start = _lend(tensor.storage)
    return _pickling.reduce_over(loan, tensor, tensor.strides, start + tensor.offset)


def _linger() -> None:
    """A child often ends right after it sends its result, which would then be lost."""
    parent, deadline = multiprocessing.parent_process(), time.monotonic() + _SECONDS_TO_LINGER
    while parent and _native.has_unclaimed_tickets() and parent.is_alive():
        if time.monotonic() > deadline:
            return
        time.sleep(0.002)


def _linger_at_exit(_: object = None) -> None:
    multiprocessing.util.Finalize(None, _linger, exitpriority=_EXIT_PRIORITY)


_linger_at_exit()
# A forked child forgets its parent's finalizers.
multiprocessing.util.register_after_fork(_Loan, _linger_at_exit)
multiprocessing.reduction.ForkingPickler.register(Storage, _reduce_storage)
multiprocessing.reduction.ForkingPickler.register(Tensor, _reduce_tensor)
