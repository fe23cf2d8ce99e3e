// The scales and zero points of a quantized tensor. The forms are stated in
// tensorbuf/quantization.h.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/tensor/layout.h"
#include "tensorbuf/quantization.h"

namespace tb {

// It never changes, so tensors share it.
class Quantization : public std::enable_shared_from_this<Quantization> {
 public:
  using Shared = std::shared_ptr<const Quantization>;

  // Throws, naming the field, unless the parameters suit a tensor of this valid layout.
  static Shared make(TB_Quantization given, const Layout& layout);

  Quantization(const Quantization&) = delete;
  Quantization& operator=(const Quantization&) = delete;

  std::span<const float> scales() const { return scales_; }
  // As many as the scales.
  Ints zero_points() const { return zero_points_; }
  bool is_per_tensor() const { return scales_.size() == 1 && block_size() == 0; }
  int32_t axis() const { return public_.axis; }
  // 0 unless blockwise.
  int64_t block_size() const { return public_.block_size; }
  // How far apart the parameters of neighbours on an axis are; on a blockwise axis(), of blocks.
  int64_t stride(int32_t axis) const { return is_per_tensor() ? 0 : grid_strides_[axis]; }
  bool has_far_zero_points() const { return has_far_zero_points_; }
  // Real models have scales of 0, and zero points that are no value of the type. Those can be
  // dequantized, but this throws for them.
  void check_invertible() const;

  const TB_Quantization& as_public() const { return public_; }

  bool operator==(const Quantization& other) const;

  // The parameters of a view, whose arguments are valid. These throw if no form can hold them.
  Shared reshaped(Ints from, Ints to) const;
  Shared transposed(Ints axes) const;
  Shared sliced(int32_t axis, int64_t start, int64_t count, int64_t step) const;
  Shared indexed(int32_t axis, int64_t position) const;
  Shared broadcast(Ints from, Ints to) const;
  // broadcast(), but blockwise parameters are repeated too, which takes memory for each.
  Shared repeated(Ints from, Ints to) const;

 private:
  // Which parameters a view takes, as a strided view of their grid.
  struct Selection {
    std::vector<int64_t> dims;
    std::vector<int64_t> strides;
    int64_t start = 0;
  };

  Quantization(const ElementType& type, std::vector<float> scales, std::vector<int64_t> zero_points,
               std::vector<int64_t> grid, int32_t axis, int64_t block_size);

  Shared select(const Selection& selection, int32_t axis, int64_t block_size) const;
  Shared moved_to(Ints dims, int32_t axis) const;
  [[noreturn]] void refuse(const char* view) const;

  const ElementType& type_;
  bool has_far_zero_points_, is_invertible_;
  std::vector<float> scales_;
  std::vector<int64_t> zero_points_;
  // The parameters' own shape, with 1 on the axes where they do not vary.
  std::vector<int64_t> grid_;
  std::vector<int64_t> grid_strides_;
  TB_Quantization public_;
};

}  // namespace tb
