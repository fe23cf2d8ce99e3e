// Reading a GGUF model that is split into parts, each of which says which of how many it is.
#pragma once

#include <string_view>

#include "core/formats/common/parted_file.h"

namespace tb {

// `file` itself unless it is a part, and otherwise the whole model. `name` is the file's own.
// `siblings` is null where other files cannot be reached.
Ref<TensorFile> with_other_gguf_parts(const Source& source, Ref<TensorFile> file,
                                      std::string_view name, const Siblings* siblings);

}  // namespace tb
