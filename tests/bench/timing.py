"""Timing from Python: by default in the thread's CPU time, to which no other's turn adds."""

import statistics
import time

# A call that is quicker than this is repeated, so that the clock and a cold cache do not count.
BATCH_SECONDS = 0.002


def seconds(call, count=1, clock=time.thread_time):
    start = clock()
    for _ in range(count):
        call()
    return (clock() - start) / count


def medians(measures, rounds):
    """The median of each. Taking turns spreads the machine's swings over all of them."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def race(calls, rounds, threads=1):
    """The median seconds of each call. Work on several threads goes by the wall clock."""
    clock = time.thread_time if threads == 1 else time.perf_counter

    def batched(call):
        count = max(1, int(BATCH_SECONDS / seconds(call)))
        return lambda: seconds(call, count, clock)

    return medians([batched(call) for call in calls], rounds)
