// A model whose tensors lie in several files.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/formats/common/tensor_file.h"

namespace tb {

// The folder of the file that names the parts.
struct Siblings {
  // Opens just one file, by a relative path that stays in the folder.
  std::function<Ref<TensorFile>(const std::string& name)> open;
  std::function<std::vector<std::string>()> list;
};

// What the folder holds with this suffix, for a message.
std::string describe_siblings(const Siblings& siblings, std::string_view suffix);

class PartedFile : public TensorFile {
 public:
  StoredTensor locate(size_t index) const override;
  int64_t byte_size() const override;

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
