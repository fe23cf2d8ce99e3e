// What a dataless tensor is described over: a size, and no bytes.
#pragma once

#include <cstdint>

#include "core/memory/storage.h"

namespace tb {

class AbsentStorage final : public Storage {
 public:
  explicit AbsentStorage(int64_t size)
      : Storage(Thread::current(), Counter::kUncountedBytes, {0, size, TB_ALLOCATION_NONE, false}) {
  }

 private:
  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kUncountedBytes);
    delete this;
  }
};

}  // namespace tb
