"""A delegate whose buffers are byte arrays, and which lists what it is asked to do."""

import ctypes

import numpy as np
from headers import c_type, constant
from library import sized

DelegateSpec = c_type("TB_DelegateSpec")
NEW_BUFFER = constant("NO_BUFFER_HANDLE")
READ, WRITE, OVERWRITE = (constant(f"ACCESS_{name}") for name in ("READ", "WRITE", "OVERWRITE"))


def with_callbacks(struct, name, **functions):
    """A spec that keeps its callbacks alive."""
    types = dict(struct._fields_)
    given = {key: types[key](function) for key, function in functions.items() if function}
    return sized(struct, name, **given)


class Device:
    """`replaced` has other functions, or None, for some of the callbacks."""

    def __init__(self, tb, flags=0, **replaced):
        self.tb, self.buffers, self.log = tb, [], []
        names = "allocate", "copy_from", "copy_to", "free_buffer"
        functions = {name: getattr(self, name) for name in names} | replaced
        spec = tb.keep(with_callbacks(DelegateSpec, b"card", **functions))
        self.handle = tb.make(tb.NewDelegate, spec, flags)

    def allocate(self, size, _, buffer_handle):
        buffer_handle[0] = len(self.buffers)
        self.buffers.append(np.zeros(size, np.uint8))
        return 0

    def copy_from(self, copy, _):
        self.log.append("download")
        ctypes.memmove(copy[0].host, self.buffers[copy[0].buffer_handle].ctypes, copy[0].size)
        return 0

    def copy_to(self, copy, _):
        self.log.append("upload")
        ctypes.memmove(self.buffers[copy[0].buffer_handle].ctypes, copy[0].host, copy[0].size)
        return 0

    def free_buffer(self, buffer_handle, _):
        self.log.append(f"free {buffer_handle}")

    def storage(self, data, allocator=0, flags=0):
        """A storage for a buffer that has these bytes, and no host side yet."""
        self.buffers.append(np.frombuffer(data, np.uint8).copy())
        arguments = self.handle, len(self.buffers) - 1, len(data), allocator, flags
        return self.tb.make(self.tb.NewDelegateStorage, *arguments)

    def tensor(self, data, flags=0):
        return self.tb.tensor(np.uint8, [len(data)], self.storage(data, flags=flags))

    def wait(self, tensor, access):
        self.tb.TensorWaitForDeviceReady(tensor, self.handle, access, 0, None, None)
