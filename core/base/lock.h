// All the library's locks. They are global so that a fork can take each one, and leave the child
// with consistent state. Hold one at a time, briefly, and never while calling the user's code.
#pragma once

#include <cstdint>

namespace tb {

enum class Lock {
  kThreads,
  kStatuses,
  kHandles,
  kDebug,
  kBufferExports,
  kReleaseQueues,
  kReadiness,
  kWorkers,
  kPools,
  kModules,
  kCount,
};

class Locked {
 public:
  explicit Locked(Lock lock);
  ~Locked();
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  Lock lock_;
};

// How many forks lie between the process that loaded the library and this one.
uint32_t fork_depth();

}  // namespace tb
