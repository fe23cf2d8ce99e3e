#include "core/memory/release_queue.h"

#include "core/base/error.h"
#include "core/base/lock.h"
#include "core/memory/wrapped_storage.h"
#include "core/os/interrupt.h"

namespace tb {

class ReleaseQueue::QueuedStorage final : public Storage {
 public:
  QueuedStorage(void* data, size_t size, bool read_only, Promise promise)
      : Storage(
            Thread::current(), Counter::kWrappedBytes,
            {or_placeholder(data), static_cast<int64_t>(size), TB_ALLOCATION_CUSTOM, read_only}),
        promise_(std::move(promise)) {}

 private:
  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kWrappedBytes);
    promise_.keep();
    delete this;
  }

  Promise promise_;
};

Ref<Storage> ReleaseQueue::wrap(void* data, size_t size, bool read_only, uint64_t token) {
  check_memory_range(data, size);
  return Ref<Storage>(new QueuedStorage(data, size, read_only, {*this, token}));
}

void ReleaseQueue::push(Tokens& token) noexcept {
  bool was_empty = false;
  {
    const Locked locked(Lock::kReleaseQueues);
    was_empty = tokens_.empty();
    tokens_.splice(tokens_.end(), token);
    has_tokens_.set(true);
  }
  if (was_empty) changes_.notify();
}

size_t ReleaseQueue::pop(std::span<uint64_t> tokens) {
  const Locked locked(Lock::kReleaseQueues);
  size_t count = 0;
  for (; count < tokens.size() && !tokens_.empty(); ++count) {
    tokens[count] = tokens_.front();
    tokens_.pop_front();
  }
  has_tokens_.set(!tokens_.empty());
  return count;
}

size_t ReleaseQueue::drain(std::span<uint64_t> tokens, os::Deadline deadline,
                           const std::function<bool()>& is_cancelled) {
  for (;;) {
    const uint32_t changes_seen = changes_.changes();
    const size_t count = pop(tokens);
    if (count > 0 || deadline.has_passed()) return count;
    if (is_cancelled()) fail(TB_CODE_CANCELLED, "queue was released during the wait");
    os::check_interrupt();
    changes_.wait(changes_seen, os::until_interrupt_check(deadline));
  }
}

int ReleaseQueue::descriptor() {
  const Locked locked(Lock::kReleaseQueues);
  return has_tokens_.descriptor();
}

std::string ReleaseQueue::describe() const {
  const Locked locked(Lock::kReleaseQueues);
  return concat("release queue, tokens waiting: ", tokens_.size());
}

}  // namespace tb
