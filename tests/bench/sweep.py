"""Seeded random copies against NumPy: any rank, order, step, crop, alignment and type."""

import itertools
import math
from contextlib import ExitStack
from functools import partial

import numpy as np
import report
from library import element_strides, ffi, new_struct
from numpy.lib.array_utils import byte_bounds
from report import Goal
from timing import race
from works import aligned_array

COLUMNS = "Of the random copies", "Times NumPy's speed"
TYPES = [np.dtype(code) for code in "?bBhHiIqQefdFD"]
# We refuse to drop an imaginary part.
PAIRS = [(a, b) for a, b in itertools.product(TYPES, repeat=2) if a.kind != "c" or b.kind == "c"]
PAIRS += [(dtype, dtype) for dtype in TYPES] * 5
LEAST_BYTES, MOST_BYTES = 64 << 10, 64 << 20
ROOM = 2 * MOST_BYTES


def random_shape(rng, count):
    """Half of the axes are tiny, and the others share what is left."""
    rank = rng.choice([1, 2, 2, 3, 3, 3, 4, 4, 4, 5, 6, 8])
    shape = np.where(rng.random(rank) < 0.5, rng.integers(2, 5, rank), 0)
    shape[rng.integers(rank)] = 0
    shares = rng.dirichlet(np.full(np.sum(shape == 0), 2.0))
    shape[shape == 0] = np.maximum((count / shape[shape > 0].prod()) ** shares, 2)
    return tuple(shape.tolist())


def random_view(rng, memory, dtype, shape, odds):
    """Each way of not being contiguous comes with these odds. Also gives what the view spans."""
    rank = len(shape)
    while True:
        steps = [rng.choice([2, 3, -1]) if rng.random() < odds / rank else 1 for _ in shape]
        spare = [rng.integers(1, 9) if rng.random() < odds / rank else 0 for _ in shape]
        whole = [
            size * abs(step) + more for size, step, more in zip(shape, steps, spare, strict=True)
        ]
        if math.prod(whole) * dtype.itemsize <= ROOM - 64:
            break
    order = rng.permutation(rank) if rng.random() < odds else np.arange(rank)
    start = rng.choice([0, 16, dtype.itemsize])
    flat = memory[start : start + math.prod(whole) * dtype.itemsize].view(dtype)
    stored = flat.reshape([whole[axis] for axis in order]).transpose(np.argsort(order))
    stepped = stored[tuple(slice(None, None, step) for step in steps)]
    return stepped[tuple(map(slice, shape))], flat


def random_copy(rng, memories, types):
    count = (
        LEAST_BYTES * (MOST_BYTES / LEAST_BYTES) ** rng.random() / max(t.itemsize for t in types)
    )
    shape = random_shape(rng, count)
    repeated = rng.integers(len(shape)) if rng.random() < 0.15 else -1
    stored = tuple(1 if axis == repeated else size for axis, size in enumerate(shape))
    source, flat = random_view(rng, memories[0], types[0], stored, 0.5)
    # Every type holds these, so NumPy's result is defined.
    period = rng.uniform(0, 100, min(4099, flat.size)).astype(types[0])
    whole = flat.size // period.size * period.size
    flat[:whole].reshape(-1, period.size)[:] = period
    flat[whole:] = period[0]
    return random_view(rng, memories[1], types[1], shape, 0.15)[0], np.broadcast_to(source, shape)


def wrap(library, stack, array):
    c, (low, high) = library.c, byte_bounds(array)
    storage = library.make(
        stack, c.TB_NewStorage, ffi.cast("void*", low), high - low, ffi.NULL, ffi.NULL, 0
    )
    dims, strides = (ffi.new("int64_t[]", each) for each in (array.shape, element_strides(array)))
    fields = {
        "dtype": getattr(c, f"TB_{array.dtype.name.upper()}"),
        "rank": array.ndim,
        "byte_offset": array.ctypes.data - low,
    }
    return library.make(
        stack,
        c.TB_NewTensorFromSpec,
        new_struct("TB_TensorSpec", dims=dims, strides=strides, **fields),
        storage,
    )


def speed_over_numpy(library, target, source):
    with ExitStack() as stack:
        ours = partial(
            library.c.TB_CopyTensor, wrap(library, stack, target), wrap(library, stack, source), 0
        )
        theirs = partial(np.copyto, target, source, "unsafe")
        # A sample, since checking everything would take longer than the timing.
        sample = np.unravel_index(np.linspace(0, target.size - 1, 5000, dtype=int), target.shape)
        target[sample] = np.array(101).astype(target.dtype)
        library.check(ours())
        if not np.array_equal(target[sample], source[sample].astype(target.dtype)):
            raise SystemExit(f"bench: the output is not NumPy's for {describe(target, source)}")
        mine, numpys = race([ours, theirs], 3)
    return numpys / mine


def describe(target, source):
    strides = " to ".join(str(element_strides(array)) for array in (source, target))
    return f"{source.dtype} to {target.dtype} {list(target.shape)}, strides {strides}"


def rows(context):
    context.library.check(context.library.c.TB_SetMaxThreads(1))
    memories = [aligned_array([ROOM], np.uint8) for _ in range(2)]
    results = []
    for seed, types in enumerate(PAIRS):
        copy = random_copy(np.random.default_rng(seed), memories, types)
        results.append((speed_over_numpy(context.library, *copy), describe(*copy)))
    results.sort()
    for speed, what in results[: len(results) // 20]:
        print(f"{'':8} {speed:.2f}: {what}")
    for name, percent, goal in (
        ("the worst", 0, 0.9),
        ("the 5th percentile", 5, 1),
        ("the median", 50, 1.5),
    ):
        speed = np.percentile([speed for speed, _ in results], percent)
        yield report.row([f"{name} of {len(results)}", f"{speed:.2f}"], [Goal(goal).judge(speed)])
