// GGUF files, built by the format's document.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/capi/files.h"

namespace test::gguf {

enum ValueType : uint32_t { kInt8 = 1, kUint32 = 4, kFloat32 = 6, kBool = 7, kString, kArray };
enum TensorType : uint32_t { kRetired = 4, kQ8_0 = 8, kInt32 = 26 };

inline std::string text(const std::string& value) {
  return bytes_of(uint64_t{value.size()}) + value;
}

inline std::string array(ValueType type, uint64_t count, const std::string& items) {
  return bytes_of(type) + bytes_of(count) + items;
}

inline std::string entry(const std::string& key, ValueType type, const std::string& value) {
  return text(key) + bytes_of(type) + value;
}

// The fastest dim comes first.
inline std::string tensor(const std::string& name, const std::vector<uint64_t>& dims,
                          TensorType type, uint64_t offset) {
  std::string info = text(name) + bytes_of(static_cast<uint32_t>(dims.size()));
  for (const uint64_t dim : dims) info += bytes_of(dim);
  return info + bytes_of(type) + bytes_of(offset);
}

inline std::string file(const std::vector<std::string>& entries,
                        const std::vector<std::string>& tensors, const std::string& data = "",
                        size_t alignment = 32) {
  std::string head = "GGUF" + bytes_of(uint32_t{3}) + bytes_of(uint64_t{tensors.size()}) +
                     bytes_of(uint64_t{entries.size()});
  for (const std::string& each : entries) head += each;
  for (const std::string& each : tensors) head += each;
  return head + std::string(-head.size() % alignment, '\0') + data;
}

// "ints" is 0 to 5 as [2, 3], and "blocks" is 32 times 1.5.
inline std::string sample() {
  constexpr int32_t kInts[8] = {0, 1, 2, 3, 4, 5};
  return file({entry("name", kString, text("tiny")), entry("scale", kFloat32, bytes_of(0.5F)),
               entry("tokens", kArray, array(kString, 2, text("a") + text("\"b"))),
               entry("nested", kArray,
                     array(kArray, 2, array(kInt8, 2, "\1\xFF") + array(kBool, 1, "\1")))},
              {tensor("ints", {3, 2}, kInt32, 0), tensor("blocks", {32}, kQ8_0, 32)},
              bytes_of(kInts) + bytes_of(uint16_t{0x3800}) + std::string(32, '\3'));
}

}  // namespace test::gguf
