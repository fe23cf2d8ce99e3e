#include "core/formats/padded_strings.h"

#include <algorithm>

#include "core/base/json.h"
#include "core/formats/byte_reader.h"
#include "core/tensor/string_tensor.h"

namespace tb {

std::vector<std::string_view> split_padded_strings(std::string_view bytes, int64_t count) {
  std::vector<std::string_view> strings(count);
  ByteReader reader(bytes);
  for (std::string_view& string : strings) {
    string = reader.take(bytes.size() / count);
    string = string.substr(0, string.find_last_not_of('\0') + 1);
  }
  return strings;
}

std::string padded_utf8(std::string_view bytes, int64_t count) {
  std::string text;
  text.reserve(bytes.size());
  JsonOutput output{text};
  ByteReader reader(bytes);
  for (int64_t i = 0; i < count; ++i) {
    const size_t end = reader.position() + bytes.size() / count;
    while (reader.position() < end) {
      const auto code = reader.number<uint32_t>();
      if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
        fail_damaged("string ", i, " has the code ", code, ", which is no Unicode character");
      }
      rapidjson::UTF8<>::Encode(output, code);
    }
    text.resize(end);
  }
  return text;
}

int64_t padded_width(const Tensor& strings) {
  const StringReader reader(strings);
  int64_t width = 1;
  __int128_t own_size = 0;
  for (int64_t i = 0; i < strings.count(); ++i) {
    const std::string_view string = reader.at(i);
    if (string.ends_with('\0')) {
      fail(TB_CODE_FAILED_PRECONDITION, "string ", i, " ends in a NUL, which NumPy would drop");
    }
    width = std::max(width, std::ssize(string));
    own_size += sizeof(int64_t) + string.size();
  }
  if (width > INT32_MAX) {
    fail(TB_CODE_OUT_OF_RANGE, "a string of ", width, " bytes is over NumPy's limit of 2 GiB");
  }
  constexpr int64_t kMaxGrowth = 100;
  constexpr int64_t kFreeBytes = int64_t{64} << 20;
  if (__int128_t{width} * strings.count() > kFreeBytes + kMaxGrowth * own_size) {
    fail(TB_CODE_RESOURCE_EXHAUSTED, "NumPy pads all ", strings.count(),
         " strings to the longest, of ", width, " bytes, which makes them over ", kMaxGrowth,
         " times as large; save the long ones apart");
  }
  return width;
}

}  // namespace tb
