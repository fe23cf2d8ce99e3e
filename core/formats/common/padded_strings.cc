#include "core/formats/common/padded_strings.h"

#include <algorithm>

#include "core/base/json.h"
#include "core/formats/common/byte_reader.h"
#include "core/tensor/string_tensor.h"

namespace tb {
namespace {

// For RapidJSON's encoder.
struct Room {
  void Put(char byte) { *end++ = byte; }
  char* end;
};

size_t put_utf8(std::string_view utf32, int64_t index, char* start) {
  Room room{start};
  for (ByteReader reader(utf32); !reader.rest().empty();) {
    const auto code = reader.number<uint32_t>();
    if (code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) {
      fail_damaged("string ", index, " has the code ", code, ", which is no Unicode character");
    }
    rapidjson::UTF8<>::Encode(room, code);
  }
  return room.end - start;
}

}  // namespace

void unpad_strings(const Tensor& strings, std::string_view padded, bool is_utf32) {
  const size_t width = padded.size() / std::max<int64_t>(strings.count(), 1);
  fill_strings(strings.storage().data(), strings.count(), [&](int64_t index, char* room) {
    const std::string_view stored = padded.substr(index * width, width);
    const size_t length = is_utf32 ? put_utf8(stored, index, room) : stored.copy(room, width);
    return std::string_view(room, length).find_last_not_of('\0') + 1;
  });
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
    width = std::max<int64_t>(width, std::ssize(string));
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
