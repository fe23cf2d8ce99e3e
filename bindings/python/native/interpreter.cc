#include "interpreter.h"

#ifndef _WIN32
#include <pthread.h>
#endif

#include <atomic>
#include <chrono>
#include <thread>

namespace tensorbuf::python {
namespace {

using namespace std::chrono_literals;

constexpr auto kWaitForGuests = 5s;

// The thread that is ending the interpreter, if any.
std::atomic<std::thread::id> exiting_thread;
// Callbacks on threads that came from native code. The end of the interpreter would stop such a
// thread for good, and whoever joins it would hang.
std::atomic<int> guests;
// Tells the end from multiprocessing's children, which drop the handlers without running them.
bool ran_atexit_handler = false;

bool HoldsGil() {
#ifdef Py_LIMITED_API
  // From 3.12 this is of the calling thread's state, and null if that is not running.
  return PyThreadState_GetDict() != nullptr;
#else
#if PY_VERSION_HEX >= 0x030D0000
  const PyThreadState* running = PyThreadState_GetUnchecked();
#else
  const PyThreadState* running = _PyThreadState_UncheckedGet();
#endif
  return running != nullptr && running == PyGILState_GetThisThreadState();
#endif
}

bool AdmitsGuest() {
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id()) return Py_IsInitialized() != 0;
  return exiting == std::this_thread::get_id() && PyGILState_GetThisThreadState() != nullptr;
}

// Runs while other threads can still get the GIL.
void SeeGuestsOut(void* /*unused*/) noexcept {
  if (!ran_atexit_handler) return;
  exiting_thread = std::this_thread::get_id();
  if (guests <= 0) return;
  const nb::gil_scoped_release unlocked;
  const auto deadline = std::chrono::steady_clock::now() + kWaitForGuests;
  while (guests > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
}

[[maybe_unused]] void ForgetOtherThreads() {
  guests = 0;
  exiting_thread = std::thread::id();
  ran_atexit_handler = false;
}

}  // namespace

std::optional<Entry> EnterPython() {
  if (HoldsGil()) return Entry{PyGILState_Ensure(), false};
  if (paused_thread != nullptr && Py_IsInitialized() != 0) {
    // Unlike PyGILState_Ensure, this is safe even if the interpreter has ended since the check.
    PyEval_RestoreThread(paused_thread);
    PyGILState_Ensure();
    return Entry{PyGILState_UNLOCKED, false};
  }
  ++guests;
  if (AdmitsGuest()) return Entry{PyGILState_Ensure(), true};
  --guests;
  return std::nullopt;
}

void LeavePython(Entry entry) {
  PyGILState_Release(entry.state);
  if (entry.is_guest) --guests;
}

SignalWatch::SignalWatch() {
  const auto run_handlers = [](void* arg) -> TB_Status {
    auto& raised = static_cast<SignalWatch*>(arg)->raised_;
    WithGil([&] {
      if (PyErr_CheckSignals() != 0) raised.emplace();
    });
    return raised ? TB_CODE_CANCELLED : TB_CODE_OK;
  };
  const TB_InterruptCheck check{sizeof(check), run_handlers, this};
  tb.SetInterruptCheck(&check, &previous_);
}

void DropAnswer(PyObject* callee, PyObject* answer) {
  if (answer == nullptr) PyErr_WriteUnraisable(callee);
  Py_XDECREF(answer);
}

void DropObject(void* object) {
  WithGil([&] { Py_DECREF(static_cast<PyObject*>(object)); });
}

void WatchForExit() {
  // Handlers that run after ours may need callbacks on native threads. Python lets go of a
  // handler's arguments once all have run, so the argument's destructor marks the end.
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*argument*/) { ran_atexit_handler = true; }),
      nb::capsule(&ran_atexit_handler, SeeGuestsOut));
#ifndef _WIN32
  pthread_atfork(nullptr, nullptr, ForgetOtherThreads);
#endif
}

}  // namespace tensorbuf::python
