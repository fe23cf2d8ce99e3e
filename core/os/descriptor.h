// Owning a file descriptor, calling the system, and reporting what it refused.
#pragma once

#include <cerrno>
#include <string_view>
#include <utility>

namespace tb::os {

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }

 private:
  int number_;
};

// Repeats a call that a signal interrupts, as it can any call on a FUSE or network file system.
template <class Call, class... Arguments>
auto uninterrupted(Call call, Arguments... arguments) {
  for (;;) {
    const auto result = call(arguments...);
    if (result >= 0 || errno != EINTR) return result;
  }
}

// Throws the Error that errno stands for, as `cannot <action> "<path>": <reason>`.
[[noreturn]] void fail_errno(std::string_view action, std::string_view path = {});

}  // namespace tb::os
