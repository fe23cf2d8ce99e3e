// Waiting until a storage's bytes may be used. The rules are stated in tensorbuf/readiness.h.
//
// A root that has never met a fence or a delegate costs one load here.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/devices/tracker.h"
#include "core/tensor/tensor.h"

namespace tb {

// What an access, a TB_ACCESS_*, to this tensor is to its root.
Use use_of(const Tensor& tensor, Side side, int32_t access);

// Waits, and brings the side up to date. Throws TimedOut.
void wait_until_ready(const Storage& storage, Use use = {}, int64_t timeout_ns = -1);

// The same, and in the same moment counts a write as made.
void begin_use(const Storage& storage, Use use, int64_t timeout_ns);

// Whether a pointer getter may answer. It never blocks.
bool host_is_ready(const Storage& storage, bool writes);

// Covers a call's own work on the host. It waits first, and then makes the device, transfers and
// newly attached fences wait until it goes.
class HostWork {
 public:
  // To read `from`.
  explicit HostWork(const Storage& from) : HostWork(nullptr, TB_ACCESS_READ, &from) {}
  explicit HostWork(const Tensor& from) : HostWork(from.storage()) {}
  // To write to `to`, and to read `from` if there is one.
  HostWork(const Tensor* to, int32_t access, const Storage* from = nullptr);
  HostWork(const HostWork&) = delete;
  HostWork& operator=(const HostWork&) = delete;
  ~HostWork();

  // Call it once the write has succeeded.
  void commit() noexcept;

 private:
  const Storage* written_ = nullptr;
  Ref<Turn> write_turn_;
  Ref<Turn> read_turn_;
};

// Returns the worker's view.
Ref<Tensor> attach_fence(const Tensor& tensor, Fence& fence, int32_t access);

// Tells of a write that the library did not see.
void accept_write(const Storage& storage, Side side);

}  // namespace tb
