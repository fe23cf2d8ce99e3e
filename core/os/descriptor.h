// Owning a file descriptor, and reporting what the system refused.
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

// Throws the Error that errno stands for, as `cannot <action> "<path>": <reason>`.
[[noreturn]] void fail_errno(std::string_view action, std::string_view path = {});

}  // namespace tb::os
