// Fences, and when a tensor's bytes may be used.
#include "readiness.h"

namespace tensorbuf::python {
namespace {

using namespace nb::literals;

template <typename Call>
void Wait(const Call& call) {
  const TB_Status status = WithoutGil(call);
  if (status != TB_STATUS_TIMED_OUT) return Check(status);
  PyErr_SetString(PyExc_TimeoutError, "the work was still pending when the time ran out");
  throw nb::python_error();
}

nb::tuple NewFence() {
  TB_Signal signal = 0;
  TB_Fence fence = 0;
  Check(tb.NewFence(&signal, &fence));
  Handle owned_fence(fence);
  const nb::object first = Wrap(TB_KIND_SIGNAL, signal);
  return nb::make_tuple(first, Wrap(TB_KIND_FENCE, owned_fence.Give()));
}

void EndFence(const Handle& signal, nb::handle error) {
  Check(Parking([&] {
    const TB_Status result = error.is_none() ? 0 : StatusOf(error.ptr());
    return tb.SignalFence(signal.Get(), result);
  }));
}

void WaitForFence(const Handle& fence, int64_t timeout_ns) {
  const TB_Fence handle = fence.Get();
  Wait([&] { return tb.WaitForFence(handle, timeout_ns); });
}

int32_t FenceDescriptor(const Handle& fence) {
  int32_t descriptor = -1;
  Check(tb.GetPollDescriptor(fence.Get(), &descriptor));
  return descriptor;
}

void CallOnce(TB_Status /*result*/, void* arg) {
  auto* callback = static_cast<PyObject*>(arg);
  WithGil([&] {
    DropAnswer(callback, PyObject_CallNoArgs(callback));
    Py_DECREF(callback);
  });
}

void OnFenceDone(const Handle& fence, nb::object callback) {
  Check(Parking([&] { return tb.OnFenceDone(fence.Get(), CallOnce, callback.ptr(), 0); }));
  callback.release();
}

nb::tuple WaitForDevice(const Handle& tensor, const Handle& delegate, int32_t access,
                        int64_t timeout_ns) {
  const TB_Tensor handle = tensor.Get();
  const TB_Delegate device = delegate.Get();
  int64_t buffer_handle = 0;
  size_t offset = 0;
  Wait([&] {
    return tb.TensorWaitForDeviceReady(handle, device, access, timeout_ns, &buffer_handle, &offset);
  });
  return nb::make_tuple(buffer_handle, offset);
}

}  // namespace

void WaitUntilReady(const Handle& tensor, bool write, int64_t timeout_ns) {
  const TB_Tensor handle = tensor.Get();
  Wait([&] {
    return write ? tb.TensorWaitForWriteReady(handle, timeout_ns, nullptr)
                 : tb.TensorWaitForReadReady(handle, timeout_ns, nullptr);
  });
}

bool MayWait(TB_Tensor tensor, int32_t access) {
  // With no delegate, asking does no work, and the next call will report any error itself.
  if (tb.TensorBufferHandle(tensor) != TB_NO_BUFFER_HANDLE) return true;
  if (access == TB_ACCESS_READ && tb.TensorData(tensor) != nullptr) return false;
  return Parking([&] { return tb.TensorWaitForAccess(tensor, access, 0); }) == TB_STATUS_TIMED_OUT;
}

void BindReadiness(nb::module_& m) {
  m.def("new_fence", NewFence);
  m.def("end_fence", EndFence, "signal"_a, "error"_a.none());
  m.def("fence_is_done",
        [](const Handle& fence) { return CheckAnswer(tb.FenceIsDone(fence.Get())) == 1; });
  m.def("wait_for_fence", WaitForFence);
  m.def("fence_descriptor", FenceDescriptor);
  m.def("on_fence_done", OnFenceDone);
  m.def("attach_fence", [](const Handle& tensor, const Handle& fence, int32_t access) {
    return Make(TB_KIND_TENSOR, tb.TensorAttachFence, tensor.Get(), fence.Get(), access);
  });
  m.def("wait_until_ready", WaitUntilReady);
  m.def("wait_for_device_ready", WaitForDevice);
  m.def("tensor_version",
        [](const Handle& tensor) { return CheckAnswer(tb.TensorVersion(tensor.Get())); });
  m.def("has_changed",
        [](const Handle& tensor) { return CheckAnswer(tb.TensorHasChanged(tensor.Get())) == 1; });
  m.def("set_changed", [](const Handle& tensor, bool changed) {
    Check(Parking([&] { return tb.TensorSetChanged(tensor.Get(), changed ? 1 : 0); }));
  });
}

}  // namespace tensorbuf::python
