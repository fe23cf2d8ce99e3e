#include "interpreter.h"

#include <pthread.h>

#include <atomic>
#include <thread>

namespace tensorbuf::python {
namespace {

// The thread that is ending the interpreter, if any.
std::atomic<std::thread::id> exiting_thread;
// Threads that have been let in and may not have the GIL yet.
std::atomic<int> entering;
// Tells the end from multiprocessing's children, which drop the handlers without running them.
bool ran_atexit_handler = false;

bool MayEnter() {
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id()) return Py_IsInitialized() != 0;
  return exiting == std::this_thread::get_id() && PyGILState_GetThisThreadState() != nullptr;
}

// Runs while other threads can still get the GIL.
void StopEntry(void* /*unused*/) noexcept {
  if (!ran_atexit_handler) return;
  exiting_thread = std::this_thread::get_id();
  if (entering == 0) return;
  const nb::gil_scoped_release unlocked;
  while (entering > 0) std::this_thread::yield();
}

}  // namespace

std::optional<PyGILState_STATE> EnterPython() {
  std::optional<PyGILState_STATE> state;
  ++entering;
  if (MayEnter()) state = PyGILState_Ensure();
  --entering;
  return state;
}

void ParkIfShutOut() {
  const std::thread::id exiting = exiting_thread;
  if (exiting == std::thread::id() || exiting == std::this_thread::get_id()) return;
  PyEval_SaveThread();
  while (true) pause();
}

void DropAnswer(PyObject* callee, PyObject* answer) {
  if (answer == nullptr) PyErr_WriteUnraisable(callee);
  Py_XDECREF(answer);
}

void DropObject(void* object) {
  WithGil([&] { Py_DECREF(static_cast<PyObject*>(object)); });
}

void WatchForExit() {
  // Handlers that run after ours may need callbacks on other threads. Python lets go of a handler's
  // arguments once all have run, so the argument's destructor stops entry.
  nb::module_::import_("atexit").attr("register")(
      nb::cpp_function([](nb::handle /*argument*/) { ran_atexit_handler = true; }),
      nb::capsule(&ran_atexit_handler, StopEntry));
  pthread_atfork(nullptr, nullptr, [] { entering = 0; });
}

}  // namespace tensorbuf::python
