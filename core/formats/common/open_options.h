// How to open a file, and how much it may claim. Check a claim before allocating for it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/tensor/element_type.h"

namespace tb {

struct OpenOptions {
  bool in_memory = false;
  bool copy_on_write = false;
  bool no_copy = false;
  bool verify = false;
  size_t alignment = 0;
  const ElementType* untyped_type = nullptr;

  int64_t max_header_bytes = 100'000'000;
  int64_t max_nesting = 128;
  int64_t max_tensor_count = 10'000'000;
  int64_t max_inflated_bytes = int64_t{64} << 30;

  // Whatever the caller allows, RapidJSON's lengths and a NameIndex's positions have 32 bits.
  void check_header_bytes(uint64_t bytes, const char* what = "the header's size") const {
    check(bytes, std::min<int64_t>(max_header_bytes, INT32_MAX), what, "max_header_bytes");
  }
  void check_tensor_count(uint64_t count, const char* what = "the number of tensors") const {
    check(count, std::min<int64_t>(max_tensor_count, INT32_MAX), what, "max_tensor_count");
  }
  void check_metadata_count(uint64_t count) const {
    check_tensor_count(count, "the number of metadata entries");
  }
  void check_nesting(uint64_t depth) const {
    check(depth, max_nesting, "the header's nesting", "max_nesting");
  }
  void check_inflated_bytes(uint64_t bytes) const {
    check(bytes, max_inflated_bytes, "the memory that it needs once inflated",
          "max_inflated_bytes");
  }

 private:
  static void check(uint64_t value, uint64_t limit, const char* what, const char* option) {
    if (value <= limit) return;
    fail(TB_CODE_RESOURCE_EXHAUSTED, what, " reaches ", value, ", over the limit of ", limit, " (",
         option, ")");
  }
};

}  // namespace tb
