"""Copies of awkward shapes, and gathers and batches, each against NumPy on one thread."""

from contextlib import ExitStack
from functools import partial

import numpy as np
import report
from library import ffi
from report import LEVEL, Goal
from sweep import speed_over_numpy, wrap
from timing import race
from works import aligned_array, random_array

COLUMNS = "Job", "Times NumPy's speed"


def values(shape, dtype):
    array = random_array(shape, dtype)
    return np.abs(array, out=array)


# The source, and the target's type.
COPIES = {
    "float64 to uint8": lambda: (values([1 << 18], "float64"), "uint8"),
    "float64 to int32": lambda: (values([1 << 18], "float64"), "int32"),
    "batches of 2x2 transposes": lambda: (
        values([1 << 16, 2, 2], "float32").transpose(0, 2, 1),
        "float32",
    ),
    "batches of 3x3 transposes": lambda: (
        values([1 << 15, 3, 3], "float32").transpose(0, 2, 1),
        "float32",
    ),
    "2x2 crops with a cast": lambda: (values([1 << 15, 8, 8], "uint8")[:, 3:5, 3:5], "float32"),
    "space to depth": lambda: (
        values([64, 56, 2, 56, 2], "float32").transpose(0, 2, 4, 1, 3),
        "float32",
    ),
    "reversing 20 axes": lambda: (values([2] * 20, "float32").T, "float32"),
    "axes (0, 2, 1, 3), 32 MiB": lambda: (
        values([16, 512, 16, 64], "float32").transpose(0, 2, 1, 3),
        "float32",
    ),
}


def copy(context, name):
    source, dtype = COPIES[name]()
    # Where malloc would put it.
    target = aligned_array([source.size + 16], dtype).view("uint8")[16:].view(dtype)[: source.size]
    context.library.check(context.library.c.TB_SetMaxThreads(1))
    speed = speed_over_numpy(context.library, target.reshape(source.shape), source)
    yield report.row([name, f"{speed:.2f}"], [LEVEL.judge(speed)])


def against_numpy(context, name, target, ours, ways, goal):
    """The best of NumPy's ways counts."""
    context.library.check(context.library.c.TB_SetMaxThreads(1))
    context.library.check(ours())
    mine = target.copy()
    for way in ways:
        way()
        if not np.array_equal(mine, target):
            raise SystemExit(f"bench: {name}: the output is not NumPy's")
    our_time, *times = race([ours, *ways], 21)
    speed = min(times) / our_time
    return report.row([name, f"{speed:.2f}"], [goal.judge(speed)])


def take(context, name, shape, count, types):
    library, table = context.library, values(shape, types[0])
    indices = np.random.default_rng(0).integers(len(table), size=count)
    target = aligned_array([count, *shape[1:]], types[1])
    # With `out`, only the modes that check nothing spare NumPy a copy.
    scratch = target if types[0] == types[1] else aligned_array(target.shape, types[0])

    def numpys():
        np.take(table, indices, 0, scratch, "clip")
        if scratch is not target:
            np.copyto(target, scratch)

    with ExitStack() as stack:
        to, source, picks = (wrap(library, stack, each) for each in (target, table, indices))
        ours = partial(library.c.TB_TakeInto, to, source, 0, picks, 0)
        yield against_numpy(
            context, name, target, ours, [numpys], LEVEL if scratch is target else Goal(2)
        )


def stack_up(context, name, shape, count, types):
    library, parts = context.library, [values(shape, types[0]) for _ in range(count)]
    target = aligned_array([count, *shape], types[1])
    with ExitStack() as stack:
        handles = ffi.new("TB_Tensor[]", [wrap(library, stack, part) for part in parts])
        ours = partial(
            library.c.TB_ConcatenateInto,
            wrap(library, stack, target),
            handles,
            count,
            0,
            0,
            library.c.TB_CONCATENATE_STACK,
        )
        goal = LEVEL if types[0] == types[1] else Goal(2)
        yield against_numpy(
            context, name, target, ours, [partial(np.stack, parts, out=target)], goal
        )


FLOATS = "float32", "float32"
BATCHES = {
    "take 4,096 rows of 384 floats": (take, [30522, 384], 4096, FLOATS),
    "take them from float16": (take, [30522, 384], 4096, ("float16", "float32")),
    "take 65,536 rows of 4 floats": (take, [30522, 4], 65536, FLOATS),
    "take 262,144 single floats": (take, [30522], 262144, FLOATS),
    "stack 32 images of 224x224x3": (stack_up, [224, 224, 3], 32, FLOATS),
    "stack them from uint8": (stack_up, [224, 224, 3], 32, ("uint8", "float32")),
    "stack 1,024 rows of 384 floats": (stack_up, [384], 1024, FLOATS),
    "stack them as float16": (stack_up, [384], 1024, ("float32", "float16")),
}
MEASURES = {name: partial(copy, name=name) for name in COPIES} | {
    name: partial(job, name=name, shape=shape, count=count, types=types)
    for name, (job, shape, count, types) in BATCHES.items()
}
