// Turning a metadata value into GGUF's bytes. The rules are stated in tensorbuf/writer.h.
#pragma once

#include <string>
#include <string_view>

#include "core/formats/common/metadata.h"

namespace tb::gguf {

template <class Number>
void put(std::string& bytes, Number number) {
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

inline void put_string(std::string& bytes, std::string_view text) {
  put(bytes, uint64_t{text.size()});
  bytes += text;
}

// Its type, and then the value.
std::string encode(const MetadataValue& value);

}  // namespace tb::gguf
