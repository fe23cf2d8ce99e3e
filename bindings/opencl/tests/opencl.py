"""OpenCL, the plugin and the spy between them, through ctypes."""

import ctypes
from ctypes import POINTER, byref, c_char_p, c_float, c_int32, c_int64, c_size_t, c_uint32, c_void_p

import numpy as np
from devices import PATIENCE, PATIENCE_NS, Device, Gate
from headers import ROOT, functions, signature
from library import Error

WORK = ROOT / "build/opencl"
[PLUGIN_PATH] = WORK.glob("prefix/lib*/libtensorbuf_opencl.so.1")
PLUGIN_FUNCTIONS = functions("tensorbuf_opencl")

# From CL/cl.h.
OUT_OF_RESOURCES = -5
DEVICE_TYPE_DEFAULT = 1
OUT_OF_ORDER = 1
COPY_HOST_PTR = 1 << 5
MEM_FLAGS = {
    "CL_MEM_WRITE_ONLY": 1 << 1,
    "CL_MEM_READ_ONLY": 1 << 2,
    "CL_MEM_HOST_WRITE_ONLY": 1 << 7,
    "CL_MEM_HOST_READ_ONLY": 1 << 8,
    "CL_MEM_HOST_NO_ACCESS": 1 << 9,
}
RGBA, FLOAT = 0x10B5, 0x10DE
MEM_REFERENCE_COUNT = 0x1105
REGION = 0x1220

KERNEL = b"""
kernel void affine(global float* values, ulong first, float scale, float shift) {
  global float* value = values + first + get_global_id(0);
  *value = scale == 0 ? shift : *value * scale + shift;
}
"""

# The plugin binds to the spy, which is in the global scope first. Our own calls do not pass it.
SPY = ctypes.CDLL(WORK / "spy/libspy.so", ctypes.RTLD_GLOBAL)
LOADER = ctypes.CDLL("libOpenCL.so.1")
Hook = ctypes.CFUNCTYPE(c_int32, c_char_p, POINTER(c_void_p))


def call(name, *arguments):
    assert LOADER["cl" + name](*arguments) == 0, name


def create(name, *arguments):
    function, error = LOADER["clCreate" + name], c_int32()
    function.restype = c_void_p
    created = c_void_p(function(*arguments, byref(error)))
    assert error.value == 0, name
    return created


def get_info(kind, of, name, value):
    call(f"Get{kind}Info", of, name, c_size_t(ctypes.sizeof(value)), byref(value), None)
    return value


class Context:
    """On the default device."""

    def __init__(self):
        platform, self.device = c_void_p(), c_void_p()
        call("GetPlatformIDs", 1, byref(platform), None)
        call("GetDeviceIDs", platform, c_int64(DEVICE_TYPE_DEFAULT), 1, byref(self.device), None)
        self.pointer = create("Context", None, 1, byref(self.device), None, None)

    def build_kernel(self):
        program = create("ProgramWithSource", self.pointer, 1, byref(c_char_p(KERNEL)), None)
        call("BuildProgram", program, 0, None, None, None, None)
        return create("Kernel", program, b"affine")

    def queue(self, properties=0):
        return create("CommandQueue", self.pointer, self.device, c_int64(properties))

    def buffer(self, array, *flag_names):
        data = array.tobytes()
        flags = COPY_HOST_PTR + sum(MEM_FLAGS[name] for name in flag_names)
        return create("Buffer", self.pointer, c_int64(flags), c_size_t(len(data)), data)

    def image(self):
        sizes = c_size_t(2), c_size_t(2), c_size_t(0)
        return create(
            "Image2D", self.pointer, c_int64(0), (c_uint32 * 2)(RGBA, FLOAT), *sizes, None
        )

    def user_event(self):
        return create("UserEvent", self.pointer)


class Plugin:
    """Has each function as an attribute, without its TBCL_. They raise Error."""

    def __init__(self, tb):
        def check(status, *_):
            if status != 0:
                text = ctypes.create_string_buffer(1024)
                raise Error(tb.GetCode(status), tb.Message(status, text, len(text)).decode())

        dll = ctypes.CDLL(PLUGIN_PATH)
        for name, described in PLUGIN_FUNCTIONS.items():
            function = dll["TBCL_" + name]
            function.restype, function.argtypes = signature(described)
            function.errcheck = check
            setattr(self, name, function)


class EventGate(Gate):
    def __init__(self, context):
        super().__init__()
        self.event = context.user_event()

    def open(self, fail=False):
        assert self.reached.wait(PATIENCE)
        call("SetUserEventStatus", self.event, OUT_OF_RESOURCES if fail else 0)


class OpenCLDevice(Device):
    def __init__(self, tb, plugin, context, kernel, properties=0):
        super().__init__(tb)
        self._plugin, self._context, self._kernel = plugin, context, kernel
        self._held = None
        self._hook = Hook(self._spy)
        c_void_p.in_dll(SPY, "spy_hook").value = ctypes.cast(self._hook, c_void_p).value
        self.queue = context.queue(properties)
        self.delegate = tb.make(plugin.NewDelegate, self.queue)
        call("ReleaseCommandQueue", self.queue)

    def adopt(self, array, allocator=0, flags=0):
        buffer = self._context.buffer(array)
        storage = self.tb.make(self._plugin.NewStorage, self.delegate, buffer, allocator, flags)
        call("ReleaseMemObject", buffer)
        return storage

    def buffer(self, tensor, access, timeout_ns=PATIENCE_NS):
        buffer, offset = c_void_p(), c_size_t()
        self._plugin.TensorBuffer(tensor, self.delegate, access, timeout_ns, buffer, offset)
        return buffer.value, offset.value

    def run(self, tensor, access, scale, shift):
        """Only enqueues the kernel, so a copy has to wait for it."""
        call("EnqueueBarrierWithWaitList", self.queue, 0, None, None)
        call("ReleaseEvent", self.enqueue(tensor, access, scale, shift))

    def enqueue(self, tensor, access, scale, shift, after=None):
        """The kernel's event."""
        buffer, offset = self.buffer(tensor, access)
        arguments = c_void_p(buffer), c_int64(offset // 4), c_float(scale), c_float(shift)
        for index, value in enumerate(arguments):
            call("SetKernelArg", self._kernel, index, c_size_t(ctypes.sizeof(value)), byref(value))
        count, event = c_size_t(self.tb.TensorElementCount(tensor)), c_void_p()
        waits = (1, byref(after)) if after else (0, None)
        grid = 1, None, byref(count), None
        call("EnqueueNDRangeKernel", self.queue, self._kernel, *grid, *waits, byref(event))
        return event

    def peek(self, buffer, count):
        values = np.empty(count, np.float32)
        call("Finish", self.queue)
        place = c_size_t(0), c_size_t(values.nbytes), c_void_p(values.ctypes.data)
        call("EnqueueReadBuffer", self.queue, c_void_p(buffer), True, *place, 0, None, None)
        return values

    def _new_gate(self):
        return EventGate(self._context)

    def _spy(self, step, gate):
        if step in (b"free", b"destroy"):
            self.steps.append(step.decode())
        elif step == b"held":
            self._held.reached.set()
        else:
            refuses, self._held = self._begin_copy(step.decode())
            if refuses:
                return OUT_OF_RESOURCES
            if self._held:
                gate[0] = self._held.event
        return 0
