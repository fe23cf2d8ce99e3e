// An open file of any format. Opening checks the header; a tensor is made only when asked for.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/name_index.h"
#include "core/tensor/tensor.h"

namespace tb {

class TensorFile : public Object {
 public:
  // How messages name the file: its quoted path, or "the storage".
  const std::string& label() const { return label_; }

  const NameIndex& names() const { return names_; }
  Ref<Tensor> tensor(size_t index) const;

  const NameIndex& metadata_keys() const { return metadata_keys_; }
  // NUL-terminated.
  std::string_view metadata_value(size_t index) const { return metadata_values_[index]; }

  std::string describe() const override;

 protected:
  explicit TensorFile(std::string label) : label_(std::move(label)) {}

  // Errors need not name the file or the tensor.
  virtual Ref<Tensor> load(size_t index) const = 0;

  NameIndex names_;
  NameIndex metadata_keys_;
  std::vector<std::string_view> metadata_values_;

 private:
  std::string label_;
};

template <class... Pieces>
[[noreturn]] void fail_damaged(Pieces... pieces) {
  fail(TB_CODE_DATA_LOSS, pieces...);
}

}  // namespace tb
