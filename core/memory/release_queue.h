// Giving lent memory back as tokens that the lender collects, instead of through a callback.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <span>

#include "core/memory/storage.h"
#include "core/os/event.h"

namespace tb {

class ReleaseQueue final : public Object {
 public:
  // A token to be queued later. Its memory is taken now, so that queueing cannot fail.
  class Promise {
   public:
    Promise(const ReleaseQueue& queue, uint64_t token) : queue_(share(queue)), token_{token} {}

    void keep() noexcept { queue_->push(token_); }

   private:
    Ref<ReleaseQueue> queue_;
    std::list<uint64_t> token_;
  };

  // A storage that queues `token` when it goes.
  Ref<Storage> wrap(void* data, size_t size, bool read_only, uint64_t token);

  // Returns how many tokens it moved: 0 only once the deadline has passed. Throws if
  // `is_cancelled` turns true first, which it checks after each wake_waiters().
  size_t drain(std::span<uint64_t> tokens, os::Deadline deadline,
               const std::function<bool()>& is_cancelled);

  int descriptor();

  void wake_waiters() noexcept override { changes_.notify(); }
  std::string describe() const override;

 private:
  class QueuedStorage;
  using Tokens = std::list<uint64_t>;

  void push(Tokens& token) noexcept;
  size_t pop(std::span<uint64_t> tokens);

  Tokens tokens_;
  os::PollableFlag has_tokens_;
  os::ChangeCounter changes_;
};

}  // namespace tb
