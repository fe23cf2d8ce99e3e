// Telling a file's format from its first bytes.
#pragma once

#include <string_view>

namespace tb {

enum class FileFormat { kSafetensors, kShardIndex, kNpy, kZip, kGguf, kTflite };

// Throws for anything else, and says what it is where people commonly mistake it for a model.
FileFormat detect_format(std::string_view bytes);

[[noreturn]] void fail_pickle();

}  // namespace tb
