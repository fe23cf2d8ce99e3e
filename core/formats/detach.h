// A file that was parsed in an image must not use that afterwards. These list it anew.
#pragma once

#include "core/formats/common/tensor_file.h"

namespace tb {

// Each tensor will be read through the image's reader, when it is asked for.
Ref<TensorFile> detach_to_reader(const TensorFile& file, const Source& source);

// Every tensor is read now, into writable memory in which it is aligned.
Ref<TensorFile> detach_to_memory(const TensorFile& file, const Source& source);

}  // namespace tb
