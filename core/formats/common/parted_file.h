// A model whose tensors lie in several files.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/formats/common/siblings.h"

namespace tb {

class PartedFile : public TensorFile {
 public:
  StoredTensor locate(size_t index) const override;

 protected:
  using TensorFile::TensorFile;

  const TensorFile& add_part(Ref<TensorFile> part);
  void add_tensor(const TensorFile& part, size_t index);
  // A tensor that is listed, but gives this error when asked for. The name outlives this file.
  void add_unreadable(std::string_view name, const Error& problem);

  // The first value of a key wins.
  void add_new_metadata(std::string_view key, MetadataValue value);
  void add_metadata_of(const TensorFile& part);

 private:
  struct Place {
    const TensorFile* part;
    size_t index;
  };

  std::vector<Ref<TensorFile>> parts_;
  std::vector<std::variant<Place, Error>> places_;
  std::set<std::string_view> keys_;
};

}  // namespace tb
