#include "core/formats/tensor_file.h"

namespace tb {

Ref<Tensor> TensorFile::tensor(size_t index) const {
  const std::string_view name = names_[index];
  try {
    if (name.find('\0') != std::string_view::npos) {
      fail(TB_CODE_UNIMPLEMENTED, "its name holds a NUL, which a C string cannot");
    }
    return load(index);
  } catch (const Error& error) {
    fail(error.code(), label_, ": tensor ", quoted(name), ": ", error.what());
  }
}

std::string TensorFile::describe() const {
  return concat("file ", label_, ", tensors: ", names_.size());
}

}  // namespace tb
