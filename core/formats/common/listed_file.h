// A file whose reader works out every tensor at opening, and lists them.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/common/tensor_file.h"

namespace tb {

class ListedFile final : public TensorFile {
 public:
  // People overwrite a file in place while they hold its tensors, if its own reader reads it.
  enum class Habit { kMapped, kRead };

  ListedFile(const Source& source, Habit habit)
      : TensorFile(source), storage_(share(source.storage)) {
    const OpenOptions& options = source.options;
    const bool is_mapped = storage_->allocation_type() == TB_ALLOCATION_MAPPED;
    if (habit == Habit::kRead && source.file && is_mapped && !options.no_copy &&
        !options.copy_on_write) {
      on_disk_.emplace(*source.file, storage_->host_bytes());
    }
    verifies_ = on_disk_ || !is_mapped || options.verify;
  }

  // Copies the name, the dims and the strides. `tensor.file` is this file's storage.
  void add(std::string_view name, StoredTensor tensor) {
    add_name(texts_.emplace_back(name));
    Entry& entry = entries_.emplace_back();
    if (on_disk_) tensor.on_disk = &*on_disk_;
    tensor.verifies = verifies_;
    tensor.is_past_verifying = &entry.is_past_verifying;
    entry.tensor = tensor;
    entry.first_dim = dims_.size();
    dims_.insert(dims_.end(), tensor.dims.begin(), tensor.dims.end());
    dims_.insert(dims_.end(), tensor.strides.begin(), tensor.strides.end());
  }

  // A tensor that is listed, but gives this error when asked for.
  void add_unreadable(std::string_view name, const Error& problem) {
    add_name(texts_.emplace_back(name));
    entries_.emplace_back().problem = std::make_unique<Error>(problem);
  }

  void add_metadata(std::string_view key, std::string text, MetadataValue value) {
    const std::string& kept_key = texts_.emplace_back(key);
    value.text = texts_.emplace_back(std::move(text));
    TensorFile::add_metadata(kept_key, value);
  }

  void add_other_member(std::string_view name) { other_members_.emplace_back(name); }
  std::span<const std::string> other_members() const override { return other_members_; }

  using TensorFile::seal;

  StoredTensor locate(size_t index) const override {
    const Entry& entry = entries_[index];
    if (entry.problem) throw Error(*entry.problem);
    StoredTensor tensor = entry.tensor;
    tensor.dims = Ints(dims_).subspan(entry.first_dim, tensor.dims.size());
    tensor.strides =
        Ints(dims_).subspan(entry.first_dim + tensor.dims.size(), tensor.strides.size());
    return tensor;
  }

 private:
  struct Entry {
    StoredTensor tensor;  // only the sizes of its dims and strides are valid
    size_t first_dim = 0;
    std::unique_ptr<Error> problem;
    std::atomic<bool> is_past_verifying = false;
  };

  Ref<Storage> storage_;
  std::optional<os::RememberedFile> on_disk_;
  bool verifies_;
  std::vector<std::string> other_members_;
  std::deque<Entry> entries_;
  std::deque<std::string> texts_;
  std::vector<int64_t> dims_;  // each entry's, and then its strides
};

}  // namespace tb
