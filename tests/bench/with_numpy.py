"""A job in NumPy, which is both a peer and the source of the expected output."""

from functools import partial

import numpy as np


def in_turn(*steps):
    def call():
        for step in steps:
            step()

    return call


def channels_last(job):
    """Whether the target's last axis is so short that a call for each index may beat one call."""
    return job.target.shape[-1] == 3


def numpy_calls(job):
    """Each way that may be the fastest. None allocates an array."""
    source, target = job.source, job.target
    copy = partial(np.copyto, target, source, "unsafe")
    if job.scales is not None:
        add = partial(np.add, target, job.biases, target)
        yield in_turn(partial(np.multiply, source, job.scales, target), add)
        yield in_turn(copy, partial(np.multiply, target, job.scales, target), add)
    elif target.dtype == np.int8:
        scratch = np.ones_like(source)
        yield in_turn(
            partial(np.divide, source, job.steps, scratch),
            partial(np.clip, scratch, -128, 127, scratch),
            partial(np.rint, scratch, target, casting="unsafe"),
        )
    elif source.dtype == np.int8:
        yield partial(np.multiply, source, job.steps, target)
    else:
        yield copy
        if channels_last(job):
            yield in_turn(*(partial(np.copyto, target[..., c], source[..., c]) for c in range(3)))
