// Writing a model as safetensors shards and an index, or as one file if it fits.
#pragma once

#include "core/formats/common/encoder.h"
#include "core/formats/shards/publish.h"

namespace tb {

// It makes its own outputs.
std::unique_ptr<Encoder> make_shards_encoder(const std::string& path, int64_t max_shard_bytes);

}  // namespace tb
