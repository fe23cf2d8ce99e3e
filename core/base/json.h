// RapidJSON's SAX reader and its writer, with allocation that throws. Its document.h is not used:
// the 1.1.0 that Debian 12 ships does not compile under GCC 14 or Clang 19.
#pragma once

#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>
#include <rapidjson/writer.h>

#include <cstdlib>
#include <new>
#include <optional>
#include <string>
#include <string_view>

namespace tb {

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

struct JsonFault {
  size_t offset;
  const char* cause;
};

// For untrusted text: no recursion, checked UTF-8, and numbers as their text. It skips a BOM.
template <unsigned kMoreFlags = 0, class Handler>
std::optional<JsonFault> parse_json(std::string_view text, Handler& handler) {
  // RapidJSON would take a NUL for the end, and ignore what follows.
  if (const size_t nul = text.find('\0'); nul != text.npos) return JsonFault{nul, "it has a NUL"};
  rapidjson::MemoryStream bytes(text.data(), text.size());
  rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> stream(bytes);
  constexpr unsigned kFlags = kMoreFlags | rapidjson::kParseIterativeFlag |
                              rapidjson::kParseValidateEncodingFlag |
                              rapidjson::kParseNumbersAsStringsFlag;
  const rapidjson::ParseResult result = JsonReader().Parse<kFlags>(stream, handler);
  if (!result.IsError()) return std::nullopt;
  return JsonFault{result.Offset(), rapidjson::GetParseError_En(result.Code())};
}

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
template <class Writer>
void write_json_string(Writer& json, std::string_view text) {
  json.String(text.empty() ? "" : text.data(), static_cast<rapidjson::SizeType>(text.size()));
}

}  // namespace tb
