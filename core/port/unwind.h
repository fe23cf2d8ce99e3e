// Catching what the user's callback throws, without stopping one that ends its thread.
#pragma once

#include <exception>

#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

namespace tb::port {

// Runs `body`, and if it throws, `handle` inside the catch block. glibc ends a thread by unwinding
// it, and aborts if that is stopped, so that passes through. It has no exception object, which
// UBSan takes for a fault.
template <class Body, class Handle>
__attribute__((no_sanitize("null", "alignment"))) void catch_all(Body body, Handle handle) {
  try {
    body();
#ifdef __GLIBCXX__
  } catch (abi::__forced_unwind&) {
    throw;
  } catch (...) {
#else
  } catch (...) {
    if (!std::current_exception()) throw;  // other runtimes tell only that it is not their own
#endif
    handle();
  }
}

}  // namespace tb::port
