// Telling what a file is when it has no format's signature.
#pragma once

#include <string_view>

namespace tb {

enum class Guess { kDamagedSafetensors, kShardIndex };

// Throws for anything else, and says what it is where people commonly mistake it for a model.
Guess guess_contents(std::string_view bytes);

}  // namespace tb
