// Opening a tensor file of any format. Errors name the file.
#pragma once

#include <string>

#include "core/formats/common/tensor_file.h"

namespace tb {

// `path` may be a model's folder.
Ref<TensorFile> open_file(const std::string& path, const OpenOptions& options);

Ref<TensorFile> open_reader(const RangeReader& reader, const std::string& label,
                            const OpenOptions& options);

Ref<TensorFile> open_storage(const Storage& storage, const OpenOptions& options);

}  // namespace tb
