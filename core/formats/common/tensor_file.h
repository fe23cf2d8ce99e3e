// An open file of any format. Opening checks the header; a tensor is made only when asked for.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/common/byte_reader.h"
#include "core/formats/common/name_index.h"
#include "core/formats/common/open_options.h"
#include "core/formats/common/stored_tensor.h"

namespace tb {

// What a format's reader is given.
struct Source {
  const Storage& storage;  // on the host
  // How messages name the file: its quoted path, or "the storage".
  const std::string& label;
  const OpenOptions& options;
  const os::InputFile* file = nullptr;  // null for a storage

  std::string_view text() const {
    return {reinterpret_cast<const char*>(storage.data()), static_cast<size_t>(storage.size())};
  }
};

struct MetadataValue {
  // What an entry tells of, which decides whether it is still true of a converted file.
  enum class Subject : uint8_t {
    kModel,
    kTypes,      // the element types, as they are stored
    kPositions,  // tensors by their index in this file
    kPacking,    // this file's own sizes, parts or alignment
  };

  std::string_view text;
  bool is_json = false;
  Subject subject = Subject::kModel;
};

class TensorFile : public Object {
 public:
  const std::string& label() const { return label_; }

  const NameIndex& names() const { return names_; }
  // These two throw if the tensor cannot be held.
  StoredTensor stored(size_t index) const;
  Ref<Tensor> tensor(size_t index, const StoredTensor& found) const;

  const NameIndex& metadata_keys() const { return metadata_keys_; }
  MetadataValue metadata_value(size_t index) const { return metadata_values_[index]; }

  // Nothing for a storage.
  const std::optional<os::FileVersion>& version() const { return version_; }
  // The size of the file, or of all its parts.
  virtual int64_t byte_size() const { return byte_size_; }
  // The names of what it holds beside tensors and metadata.
  virtual std::span<const std::string> other_members() const { return {}; }

  // The file and a tensor, for a message.
  std::string context(size_t index) const;
  std::string describe() const override;

  // stored() without its checks. Errors name neither the file nor the tensor.
  virtual StoredTensor locate(size_t index) const = 0;

 protected:
  explicit TensorFile(const Source& source);

  // A subclass adds these, then seals. It keeps the text, with a NUL after it.
  void reserve_names(size_t count) { names_.reserve(count); }
  void add_name(std::string_view name);
  void add_metadata(std::string_view key, MetadataValue value);
  enum class Names { kUnique, kMayRepeat };
  void seal(Names names = Names::kUnique);

 private:
  std::string label_;
  std::optional<os::FileVersion> version_;
  int64_t byte_size_;
  OpenOptions options_;
  NameIndex names_;
  NameIndex metadata_keys_;
  std::vector<MetadataValue> metadata_values_;
};

}  // namespace tb
