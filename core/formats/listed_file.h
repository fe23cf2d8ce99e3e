// A file whose reader works out every tensor at opening, and lists them.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/tensor_file.h"

namespace tb {

class ListedFile final : public TensorFile {
 public:
  explicit ListedFile(const Source& source) : TensorFile(source), storage_(share(source.storage)) {}

  // Copies the name and the dims. `tensor.file` is this file's storage.
  void add(std::string_view name, StoredTensor tensor) {
    add_name(texts_.emplace_back(name));
    entries_.push_back({tensor, dims_.size(), nullptr});
    dims_.insert(dims_.end(), tensor.dims.begin(), tensor.dims.end());
  }

  // A tensor that is listed, but gives this error when asked for.
  void add_unreadable(std::string_view name, const Error& problem) {
    add_name(texts_.emplace_back(name));
    entries_.push_back({{}, 0, std::make_unique<Error>(problem)});
  }

  void add_metadata(std::string_view key, std::string value, bool is_json) {
    const std::string& kept_key = texts_.emplace_back(key);
    TensorFile::add_metadata(kept_key, {texts_.emplace_back(std::move(value)), is_json});
  }

  using TensorFile::seal;

  StoredTensor locate(size_t index) const override {
    const Entry& entry = entries_[index];
    if (entry.problem) throw Error(*entry.problem);
    StoredTensor tensor = entry.tensor;
    tensor.dims = Ints(dims_).subspan(entry.first_dim, tensor.dims.size());
    return tensor;
  }

 private:
  struct Entry {
    StoredTensor tensor;  // only the size of its dims is valid
    size_t first_dim;
    std::unique_ptr<Error> problem;
  };

  Ref<Storage> storage_;
  std::deque<Entry> entries_;
  std::deque<std::string> texts_;
  std::vector<int64_t> dims_;
};

}  // namespace tb
