"""Timing from Python."""

import statistics
import time

# A call that is quicker than this is repeated, so that the clock and a cold cache do not count.
BATCH_SECONDS = 0.002


def seconds(call, count=1):
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def medians(measures, rounds):
    """The median of each. Taking turns spreads the machine's swings over all of them."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*results, strict=True)]


def race(calls, rounds):
    """The median seconds of each call."""

    def batched(call):
        count = max(1, int(BATCH_SECONDS / seconds(call)))
        return lambda: seconds(call, count)

    return medians([batched(call) for call in calls], rounds)
