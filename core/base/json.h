// RapidJSON, set up for untrusted text: no recursion, checked UTF-8, and allocation that throws.
#pragma once

#include <rapidjson/document.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <rapidjson/writer.h>

#include <cstdlib>
#include <new>
#include <string>
#include <string_view>

namespace tb {

inline constexpr unsigned kJsonFlags =
    rapidjson::kParseIterativeFlag | rapidjson::kParseValidateEncodingFlag;

// RapidJSON's own allocator returns null when memory is short, and RapidJSON then writes there.
struct JsonAllocator {
  static constexpr bool kNeedFree = true;

  static void* Malloc(size_t size) { return Realloc(nullptr, 0, size); }
  static void* Realloc(void* old, size_t /*old_size*/, size_t size) {
    void* block = std::realloc(old, size == 0 ? 1 : size);
    if (!block) throw std::bad_alloc();
    return block;
  }
  static void Free(void* block) { std::free(block); }
};

using JsonReader = rapidjson::GenericReader<rapidjson::UTF8<>, rapidjson::UTF8<>, JsonAllocator>;
using JsonDocument =
    rapidjson::GenericDocument<rapidjson::UTF8<>, rapidjson::MemoryPoolAllocator<JsonAllocator>,
                               JsonAllocator>;
using JsonValue = JsonDocument::ValueType;

// Appends to a string.
struct JsonOutput {
  using Ch = char;

  void Put(char character) { text += character; }
  void Flush() {}

  std::string& text;
};

using JsonWriter = rapidjson::Writer<JsonOutput, rapidjson::UTF8<>, rapidjson::UTF8<>,
                                     JsonAllocator, rapidjson::kWriteNanAndInfFlag>;

// `text` is under 4 GiB.
inline void write_json_string(JsonWriter& json, std::string_view text) {
  json.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

}  // namespace tb
