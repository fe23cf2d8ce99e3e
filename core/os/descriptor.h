// Owning a file descriptor. On Windows that is a HANDLE, all of whose value fits in 32 bits.
#pragma once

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

// This thread's errno, or GetLastError().
int last_error() noexcept;

// Throws the Error that one of those stands for, as `cannot <action> "<path>": <reason>`.
[[noreturn]] void fail_system_error(int error, std::string_view action, std::string_view path);

[[noreturn]] void fail_last_error(std::string_view action, std::string_view path = {});

}  // namespace tb::os
