"""Keeping a child of multiprocessing alive until the shared memory that it sent is received."""

from __future__ import annotations

import gc
import multiprocessing
import multiprocessing.util
import sys
import time

from . import _native

_SECONDS_TO_LINGER = 5
# Below that of a queue's own finalizer, which sends its last messages.
_EXIT_PRIORITY = -10


def _linger() -> None:
    """A child often ends right after it sends its result, which would then be lost."""
    parent = multiprocessing.parent_process()
    if parent is None or not _native.threads_with_tickets_out():
        return
    abandoned, deadline = _abandoned_feeders(), time.monotonic() + _SECONDS_TO_LINGER
    while _native.threads_with_tickets_out() - abandoned and parent.is_alive():
        if time.monotonic() > deadline:
            return
        time.sleep(0.002)


def _abandoned_feeders() -> set[int]:
    """The sending threads of the queues whose messages `cancel_join_thread` has given up.

    A DataLoader's worker does that when its loop is left. Nothing lists the queues, so they are
    found as the objects that refer to their class.
    """
    queues = sys.modules.get("multiprocessing.queues")
    classes = (queues.Queue, *queues.Queue.__subclasses__()) if queues else ()
    return {
        queue._thread.native_id
        for queue in gc.get_referrers(*classes)
        if type(queue) in classes and getattr(queue, "_joincancelled", False) and queue._thread
    }


def _linger_at_exit(_: object = None) -> None:
    multiprocessing.util.Finalize(None, _linger, exitpriority=_EXIT_PRIORITY)


_linger_at_exit()
# A forked child forgets its parent's finalizers.
multiprocessing.util.register_after_fork(_linger, _linger_at_exit)
