// One pass over a file's tensor, which leaves little of it in memory.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>

#include "core/formats/common/tensor_file.h"

namespace tb {

// Runs `read` when the bytes may be read.
using WhenReadable = void (*)(const Storage& bytes, const std::function<void()>& read);

class StreamedTensor {
 public:
  // Its checksum is checked.
  StreamedTensor(const TensorFile& file, size_t index);
  StreamedTensor(const StreamedTensor&) = delete;
  StreamedTensor& operator=(const StreamedTensor&) = delete;
  ~StreamedTensor() { stored_.file->done_with(mapped_); }

  const Tensor& tensor() const { return *tensor_; }

  // Call it after each piece, with how many elements have been read in row-major order. Throws if
  // they were not the file's.
  void passed(int64_t elements);

 private:
  void check_unchanged() const;

  const TensorFile& file_;
  StoredTensor stored_;
  const os::RememberedFile* on_disk_ = nullptr;  // if it would have been read from there
  Ref<Tensor> tensor_;
  std::span<const std::byte> mapped_;  // what it spans of the file's own bytes
  int64_t forgotten_ = 0;              // of those
};

// Sparse tensors, and tensors that share their bytes, let a small file claim any size.
class GrowthCheck {
 public:
  explicit GrowthCheck(const TensorFile& file) : file_(file), in_file_(file.byte_size()) {}

  // The bytes that it takes as a dense, row-major tensor.
  static int64_t size_of(const StoredTensor& stored) {
    return stored_size({stored.type, stored.dims}) + stored.string_capacity();
  }

  void add(const StoredTensor& stored);
  // Throws if it is past the limit.
  int64_t total() const;

 private:
  const TensorFile& file_;
  __int128_t total_ = 0, in_file_;
  std::set<const RangeState*> inflated_;
};

}  // namespace tb
