"""Passes a tensor from a C plugin to Rust, Go and Python, which let go of it in every order.

usage: host.py C_PLUGIN RUST_LIBRARY GO_LIBRARY. Each would find another copy of tensorbuf, or
none, if it did not share the one that is loaded first.
"""

import ctypes
import itertools
import sys

rust = ctypes.CDLL(sys.argv[2])
rust.load()
plugin, go = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[3])
plugin.make.restype = ctypes.c_uint64
for language in rust, go:
    language.share.argtypes, language.share.restype = [ctypes.c_uint64], ctypes.c_uint64

import tensorbuf as tb  # noqa: E402


def finish_in_python():
    with tensor:
        return tensor.item()


for order in itertools.permutations([plugin.finish, rust.finish, go.finish, finish_in_python]):
    tensor = tb.Tensor.retain(go.share(rust.share(plugin.make())))
    for finish in order:
        assert plugin.free_count() == 0
        assert finish() == 42
    assert (plugin.free_count(), tb.memory_stats().live_handles) == (1, 0)
print("one tensor, four owners, 24 orders: freed once")
