// Listing what a pickle holds, under dotted names: tensors as tensors, and numbers and strings as
// metadata.
#pragma once

#include "core/formats/common/listed_file.h"
#include "core/formats/pytorch/tensors.h"

namespace tb::pytorch {

// Each name starts with `prefix`, unless that is empty.
void list_contents(const pickle::Pickle& pickle, TensorBuilder& builder, const OpenOptions& options,
                   std::string_view prefix, ListedFile& file);

}  // namespace tb::pytorch
