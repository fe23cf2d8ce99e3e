#include "core/os/process.h"

#include <pthread.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/random.h>
#include <sys/syscall.h>
#endif

#include <chrono>
#include <csignal>
#include <cstdlib>

namespace tb::os {

// Where a sandbox forbids getrandom, the clock still sets two calls apart.
uint64_t random_number() noexcept {
  uint64_t number = 0;
#ifdef __linux__
  syscall(SYS_getrandom, &number, sizeof number, GRND_NONBLOCK);
#else
  arc4random_buf(&number, sizeof number);
#endif
  return number ^ std::chrono::steady_clock::now().time_since_epoch().count();
}

const char* variable(const char* name, std::array<char, 64>&& /*room*/) noexcept {
  return std::getenv(name);
}

bool is_set_to_one(const char* name) noexcept {
#ifdef __linux__
  const char* value = secure_getenv(name);
#else
  const char* value = issetugid() ? nullptr : std::getenv(name);
#endif
  return value && std::string_view(value) == "1";
}

void print_error(std::string_view text) noexcept {
#ifdef __linux__
  syscall(SYS_write, STDERR_FILENO, text.data(), text.size());
#else
  int state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  pthread_setcancelstate(state, &state);
#endif
}

bool start_background_thread(void (*run)()) noexcept {
  const auto name_and_run = [](void* function) -> void* {
#ifdef __linux__
    pthread_setname_np(pthread_self(), "tensorbuf");
#endif
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  // A thread starts with its maker's mask, so no signal can reach it even at first.
  sigset_t all, callers;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callers);
  pthread_t thread{};
  const bool has_started =
      pthread_create(&thread, nullptr, name_and_run, reinterpret_cast<void*>(run)) == 0;
  if (has_started) pthread_detach(thread);
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  return has_started;
}

}  // namespace tb::os
