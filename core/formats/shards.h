// Reading a sharded model: a JSON index whose "weight_map" names the file that holds each tensor.
#pragma once

#include <functional>
#include <string>

#include "core/formats/tensor_file.h"

namespace tb {

// Gets a relative path that stays in the index's folder.
using OpenShard = std::function<Ref<TensorFile>(const std::string& name)>;

// The index decides: a shard's other tensors are not shown. Every shard is opened at once.
Ref<TensorFile> open_shards(const Source& index, const OpenShard& open_shard);

}  // namespace tb
