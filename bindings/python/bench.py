"""The cost of the package's most frequent calls, as ratios to NumPy's in the same run."""

import statistics
import time
import timeit

import numpy as np
import tensorbuf as tb

ROUNDS = 101
CALLS = 10_000
# Our statement, NumPy's, and the highest ratio that we aim for.
CASES = [
    ('tb.empty((4, 4), "float32")', 'np.empty((4, 4), "float32")', 1.0),
    ("np.from_dlpack(tensor)", "np.from_dlpack(array)", 1.5),
]


def nanoseconds(*statements: str) -> list[float]:
    """Each statement's median time. Rounds alternate, so that noise falls on all alike."""
    array = np.zeros((4, 4), "float32")
    names = {"np": np, "tb": tb, "array": array, "tensor": tb.array(array)}
    timers = [
        timeit.Timer(statement, timer=time.thread_time, globals=names) for statement in statements
    ]
    rounds = [[timer.timeit(CALLS) for timer in timers] for _ in range(ROUNDS)]
    return [statistics.median(times) / CALLS * 1e9 for times in zip(*rounds, strict=True)]


def main() -> None:
    print(f"{'against NumPy ' + np.__version__:30} {'ns':>6} {'NumPy':>6} {'ratio':>6}  goal")
    for ours, theirs, goal in CASES:
        our_time, their_time = nanoseconds(ours, theirs)
        ratio = our_time / their_time
        verdict = "met" if ratio <= goal else "MISSED"
        print(f"{ours:30} {our_time:6.0f} {their_time:6.0f} {ratio:6.2f}  {goal} {verdict}")


if __name__ == "__main__":
    main()
