// Which elements a sparse tensor stores. The form is stated in tensorbuf/sparsity.h.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tensor/layout.h"
#include "tensorbuf/sparsity.h"

namespace tb {

// A checked copy that never changes, so a walk through it needs no checks.
class Sparsity {
 public:
  using Shared = std::shared_ptr<const Sparsity>;

  // Throws, naming the field, unless `given` suits a tensor of this valid layout.
  Sparsity(const TB_Sparsity& given, const Layout& layout);
  Sparsity(const Sparsity&) = delete;
  Sparsity& operator=(const Sparsity&) = delete;

  std::span<const TB_SparseLevel> levels() const { return levels_; }
  // How far one coordinate of a level moves in the dense, row-major tensor.
  int64_t stride(size_t level) const { return strides_[level]; }
  int64_t value_count() const { return value_count_; }
  const TB_Sparsity& as_public() const { return public_; }

 private:
  const int32_t* keep(const int32_t* numbers, size_t count, const std::string& field);
  void check_order(int32_t rank) const;
  void keep_level(size_t index, int64_t size);

  std::vector<std::vector<int32_t>> kept_;
  std::vector<TB_SparseLevel> levels_;
  std::vector<int64_t> strides_;
  int64_t value_count_ = 1;
  TB_Sparsity public_;
};

}  // namespace tb
