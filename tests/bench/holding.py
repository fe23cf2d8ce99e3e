"""Everything but copies: single calls, many handles, large allocations, loading and arenas."""

import json
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
import report
from library import address, ffi, libc, new_struct
from report import LEVEL, Goal, duration
from timing import medians, race

COLUMNS = "Measure", "tensorbuf", "Against", "Ratio"
CALLS = {
    "allocate": "allocate and release",
    "wrap": "wrap and release",
    "retain": "retain and release",
    "slice": "slice and release",
    "data": "`TB_TensorData`",
    "dim": "`TB_Dim`",
}
YARDSTICKS = {"plain/malloc": "malloc and free", "plain/getter": "a plain getter"}


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def google_benchmark(programs, names, repetitions):
    """Each name's runs, from one process that shuffles them all together."""
    output = output_of(
        programs / "calls",
        f"--benchmark_filter=^({'|'.join(names)})/",
        f"--benchmark_repetitions={repetitions}",
        "--benchmark_enable_random_interleaving",
        "--benchmark_format=json",
    )
    runs = [run for run in json.loads(output)["benchmarks"] if run["run_type"] == "iteration"]
    return [[run for run in runs if run["name"].startswith(f"{name}/")] for name in names]


def call_seconds(programs, names, repetitions=101, clock="cpu_time"):
    """Each name's median. With two threads, that is the time for each call of either."""
    all_runs = google_benchmark(programs, names, repetitions)
    return [statistics.median(run[clock] for run in runs) / 1e9 for runs in all_runs]


def timed_row(name, ours, rival, theirs, goal):
    """A goal of `at_most` bounds our time over theirs. Any other is for our speed over theirs."""
    cells = name, duration(ours), f"{rival}, {duration(theirs)}"
    if goal and not goal.at_most:
        speed = theirs / ours
        return report.row([*cells, f"{speed:.2f} times as fast"], [goal.judge(speed)])
    verdicts = [goal.judge(ours / theirs)] if goal else []
    return report.row([*cells, f"{ours / theirs:.2f} times as long"], verdicts)


def call(context, work, yardstick, goal=None, peer_goals=None):
    rivals = {yardstick: (YARDSTICKS[yardstick], goal)}
    if context.peers and peer_goals:
        rivals |= {f"{work}/{peer}": (peer, goal) for peer, goal in peer_goals.items()}
    ours, *theirs = call_seconds(context.programs, [f"{work}/tensorbuf", *rivals])
    for (rival, rival_goal), time in zip(rivals.values(), theirs, strict=True):
        yield timed_row(CALLS[work], ours, rival, time, rival_goal)


def two_threads(context):
    names = "allocate/tensorbuf", "two threads/tensorbuf", "plain/malloc", "two threads/malloc"
    one, two, malloc_one, malloc_two = call_seconds(context.programs, names, clock="real_time")
    name = f"allocate and release on two threads (malloc gains {malloc_one / malloc_two:.2f} times)"
    yield timed_row(name, two, "one thread", one, Goal(1.7))


def million(context):
    works = [work for work in CALLS if work != "wrap"]
    names = [f"{work}/{live}" for work in works for live in ("one", "million")]
    miss, *times = call_seconds(context.programs, ["plain/miss", *names], context.long_rounds)
    for work, one, many in zip(works, times[::2], times[1::2], strict=True):
        cells = f"{CALLS[work]}, a million live", duration(many), f"one live, {duration(one)}"
        misses = (many - one) / miss
        verdict = Goal(1, at_most=True).judge(misses)
        yield report.row([*cells, f"{misses:+.2f} cache misses of {duration(miss)}"], [verdict])
    [[run]] = google_benchmark(context.programs, ["bytes/million"], 1)
    cells = "memory for each of them, beside its data", f"{run['bytes']:.0f} bytes", "", ""
    yield report.row(cells, [Goal(224, at_most=True).judge(run["bytes"], " bytes")])
    cells = (
        "what stays resident once they are released",
        f"{run['kept'] / 2**20:.0f} MiB",
        "their slots, 61 MiB",
        "",
    )
    yield report.row(cells, [Goal(72, at_most=True).judge(run["kept"] / 2**20, " MiB")])


def fill(context):
    library, size = context.library, 256 << 20
    dims = ffi.new("int64_t[]", [size])

    def ours(allocator):
        fields = {"dtype": library.c.TB_UINT8, "rank": 1, "dims": dims, "allocator": allocator}
        with ExitStack() as stack:
            spec = new_struct("TB_TensorSpec", **fields)
            tensor = library.make(stack, library.c.TB_NewTensorFromSpec, spec, 0)
            libc.memset(library.c.TB_TensorMutableData(tensor), 1, size)

    def theirs():
        array = np.empty(size, np.uint8)
        libc.memset(address(array), 1, size)

    with ExitStack() as stack:
        pool = library.make(stack, library.c.TB_NewPoolAllocator, 2 * size)
        calls = partial(ours, 0), partial(ours, pool), theirs
        plain, pooled, numpy = race(calls, 3 * context.long_rounds)
    yield timed_row("allocate, fill and free 256 MiB", plain, "NumPy", numpy, LEVEL)
    yield timed_row("the same from a pool", pooled, "NumPy", numpy, Goal(2))


def load(context):
    def dlopen_seconds(path):
        return float(output_of(context.programs / "load_time", path))

    with tempfile.TemporaryDirectory() as folder:
        stripped = Path(folder, "stripped.so")

        def megabytes(path):
            output_of("strip", "-o", stripped, path)
            return stripped.stat().st_size / 1e6

        ours = megabytes(context.library.path)
        runtime = context.build / "conda/interop-c/lib/libonnxruntime.so"
        against = f"ONNX Runtime, {megabytes(runtime):.0f} MB" if context.peers else ""
    cells = "the stripped library", f"{ours:.2f} MB", against, ""
    yield report.row(cells, [Goal(1.6, at_most=True).judge(ours, " MB")])
    if context.peers:
        paths = context.library.path, runtime
        ours, theirs = medians([partial(dlopen_seconds, path) for path in paths], 51)
        yield timed_row("`dlopen`", ours, "ONNX Runtime", theirs, Goal(0.2, at_most=True))


def arena(context):
    library = context.library

    def planner(count):
        generator = np.random.default_rng(0)
        sizes = 2 ** generator.uniform(10, 22, count)
        lives = generator.geometric(0.3, count) + 200 * (generator.random(count) < 0.02)
        fields = [
            {"size": int(size), "first_use": step, "last_use": step + int(life)}
            for step, (size, life) in enumerate(zip(sizes, lives, strict=True))
        ]
        requests = ffi.new("TB_ArenaRequest[]", fields)
        offsets, size = ffi.new("size_t[]", count), ffi.new("size_t*")
        return lambda: library.check(library.c.TB_PlanArena(requests, count, offsets, size))

    many, few = race([planner(100_000), planner(10_000)], context.long_rounds)
    yield timed_row("plan 100,000 tensors", many, "10,000", few, Goal(15, at_most=True))


HOLDERS = {"TensorFlow": Goal(2.5), "ONNX Runtime": Goal(2.5), "tvm-ffi": Goal(1.2)}
GETTERS = {"TensorFlow": None, "ONNX Runtime": None}
# For each table, the functions that yield its rows, by the name that a filter sees.
TABLES = {
    "calls": {
        "allocate": lambda c: call(c, "allocate", "plain/malloc", Goal(2.3, at_most=True), HOLDERS),
        "wrap": lambda c: call(c, "wrap", "plain/malloc", Goal(2.3, at_most=True), HOLDERS),
        "retain": lambda c: call(c, "retain", "plain/malloc"),
        "slice": lambda c: call(c, "slice", "plain/malloc", Goal(4, at_most=True)),
        "data": lambda c: call(c, "data", "plain/getter", Goal(2, at_most=True), GETTERS),
        "dim": lambda c: call(c, "dim", "plain/getter", Goal(1.5, at_most=True)),
    },
    "scale": {"two threads": two_threads, "million": million, "fill": fill, "load": load},
    "arena": {"plan": arena},
}
