// Waiting as Python expects: other threads run meanwhile, and signal handlers may end the wait.
#ifndef TENSORBUF_PYTHON_READINESS_H_
#define TENSORBUF_PYTHON_READINESS_H_

#include "handle.h"

namespace tensorbuf::python {

constexpr int64_t kForever = -1;

// Waits until the host may read the bytes, or announces a write once it may write them.
void WaitUntilReady(const Handle& tensor, bool write, int64_t timeout_ns);

// Whether a call that needs this TB_ACCESS_* may wait, and so must release the GIL.
bool MayWait(TB_Tensor tensor, int32_t access);

// Runs a `call` into the library that reads the tensor, and moves about `bytes`.
template <typename Call>
TB_Status Reading(TB_Tensor tensor, int64_t bytes, const Call& call) {
  return WithoutGilIf(MayWait(tensor, TB_ACCESS_READ) || IsLarge(bytes), call);
}

}  // namespace tensorbuf::python

#endif
