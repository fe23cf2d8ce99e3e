// Opening a tensor file.
#pragma once

#include <string>

#include "core/formats/tensor_file.h"

namespace tb {

Ref<TensorFile> open_file(const std::string& path, bool in_memory);
Ref<TensorFile> open_storage(const Storage& storage);

}  // namespace tb
