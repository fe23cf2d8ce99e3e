// What torch.save writes: a pickle that describes tensors, and their storages' bytes. Those are in
// a zip archive or, before PyTorch 1.6, one after another.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

bool is_pytorch(const Source& source);

Ref<TensorFile> open_pytorch(const Source& source);

}  // namespace tb
