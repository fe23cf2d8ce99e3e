// Reading a sharded model: a JSON index whose "weight_map" names the file that holds each tensor.
#pragma once

#include "core/formats/common/parted_file.h"

namespace tb {

// Every shard is opened at once. Tensors that the index leaves out come after its own.
Ref<TensorFile> open_shards(const Source& index);

}  // namespace tb
