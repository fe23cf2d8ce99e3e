// Leaving and entering Python on any thread, also while the interpreter ends.
#ifndef TENSORBUF_PYTHON_INTERPRETER_H_
#define TENSORBUF_PYTHON_INTERPRETER_H_

#include <cxxabi.h>
#include <nanobind/nanobind.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <thread>
#include <utility>

#include "library.h"

namespace nb = nanobind;

namespace tensorbuf::python {

#ifdef Py_GIL_DISABLED
constexpr bool kHasGil = false;
#else
constexpr bool kHasGil = true;
#endif

// Owns what a call into Python's C API returned, or throws its error.
inline nb::object Steal(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

// Runs a `call` that may wait for the GIL, as all Python code may. Once the interpreter is ending,
// Python before 3.14 unwinds a daemon thread that does so, and that aborts the process at the first
// noexcept frame, of which nanobind's dispatcher is one. Here the thread sleeps instead, as in
// 3.14.
template <typename Call>
auto Parking(const Call& call) {
  try {
    return call();
  } catch (abi::__forced_unwind&) {
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// This thread's state, while it is inside WithoutGil.
inline thread_local PyThreadState* paused_thread = nullptr;

// While it exists, the library's long calls on this thread stop now and then for Python's signal
// handlers, and fail if one raises.
class SignalWatch {
 public:
  SignalWatch();
  SignalWatch(const SignalWatch&) = delete;
  SignalWatch& operator=(const SignalWatch&) = delete;
  ~SignalWatch() { tb.SetInterruptCheck(&previous_, nullptr); }

  void Rethrow() {
    if (raised_) throw std::move(*raised_);
  }

 private:
  TB_InterruptCheck previous_{sizeof(previous_), nullptr, nullptr};
  std::optional<nb::python_error> raised_;
};

// Runs a `call` into the library. Other threads run meanwhile, and Ctrl-C can end it.
template <typename Call>
auto WithoutGil(const Call& call) {
  SignalWatch signals;
  auto result = Parking([&] {
    PyThreadState* thread = PyEval_SaveThread();
    PyThreadState* outer = std::exchange(paused_thread, thread);
    auto answer = call();
    paused_thread = outer;
    PyEval_RestoreThread(thread);
    return answer;
  });
  signals.Rethrow();
  return result;
}

// With no GIL, another thread may make any call wait, by attaching a fence just before it. If that
// thread then collected garbage, each would wait for the other.
template <typename Call>
auto WithoutGilIf(bool is_slow, const Call& call) {
  return is_slow || !kHasGil ? WithoutGil(call) : Parking(call);
}

// With less work than this, getting the GIL back could take far longer than the work.
constexpr bool IsLarge(int64_t bytes) { return bytes >= int64_t{64} * 1024; }

// Throws what a handler raises, such as KeyboardInterrupt.
inline void RunSignalHandlers() {
  if (Parking(PyErr_CheckSignals) != 0) throw nb::python_error();
}

struct Entry {
  PyGILState_STATE state;
  bool is_guest;
};

// Takes the GIL on any thread, or gives nothing if it is too late for that. For a thread that came
// from Python it is never too late, as long as that thread could go back and see the refusal.
std::optional<Entry> EnterPython();
void LeavePython(Entry entry);

// Runs the Python part of a callback on any thread. When it is too late it does nothing and returns
// false: what the callback would have freed goes with the process.
template <typename Call>
bool WithGil(const Call& call) {
  const std::optional<Entry> entry = Parking(EnterPython);
  if (!entry) return false;
  {
    const nb::error_scope pending_exception;
    Parking(call);
  }
  Parking([&] { LeavePython(*entry); });
  return true;
}

// Lets go of what a call into `callee` returned, or prints its exception, which nobody can catch.
void DropAnswer(PyObject* callee, PyObject* answer);

// Gives up a reference to a Python object, on any thread and at any time.
void DropObject(void* object);

// Arranges for EnterPython to learn that the interpreter is ending.
void WatchForExit();

}  // namespace tensorbuf::python

#endif
