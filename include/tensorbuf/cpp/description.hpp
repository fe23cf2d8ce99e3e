// What a tensor is, apart from its bytes: types, shapes, quantization and sparsity.
#ifndef TENSORBUF_CPP_DESCRIPTION_HPP_
#define TENSORBUF_CPP_DESCRIPTION_HPP_

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "tensorbuf/cpp/owner.hpp"

namespace tensorbuf {
inline namespace TENSORBUF_CPP_ABI {

/// The element type of a C++ type. Specialize it for your own, such as a float16 struct.
template <class T>
constexpr int32_t dtype_of() {
  constexpr bool is_signed = std::is_signed_v<T>;
  if constexpr (std::is_same_v<T, bool>)
    return TB_BOOL;
  else if constexpr (std::is_same_v<T, float>)
    return TB_FLOAT32;
  else if constexpr (std::is_same_v<T, double>)
    return TB_FLOAT64;
  else if constexpr (std::is_same_v<T, std::complex<float>>)
    return TB_COMPLEX64;
  else if constexpr (std::is_same_v<T, std::complex<double>>)
    return TB_COMPLEX128;
  else {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 8, "specialize dtype_of for this type");
    if constexpr (sizeof(T) == 1) return is_signed ? TB_INT8 : TB_UINT8;
    if constexpr (sizeof(T) == 2) return is_signed ? TB_INT16 : TB_UINT16;
    if constexpr (sizeof(T) == 4) return is_signed ? TB_INT32 : TB_UINT32;
    return is_signed ? TB_INT64 : TB_UINT64;
  }
}

using Dims = std::vector<int64_t>;

/// Dims, of which some may be TB_UNKNOWN_DIM; or nothing, if even the rank is unknown. `{}` is
/// nothing, so write a scalar as `Dims{}`.
using PartialShape = std::optional<Dims>;

inline bool shapes_are_compatible(const PartialShape& first, const PartialShape& second) {
  if (!first || !second) return true;
  return TB_ShapesAreCompatible(first->data(), detail::rank_of(*first), second->data(),
                                detail::rank_of(*second)) == 1;
}

/// As TB_Quantization. No zero points means zeros.
struct Quantization {
  std::vector<float> scales{};
  std::vector<int64_t> zero_points{};
  int32_t axis = 0;
  int64_t block_size = 0;
};

/// As TB_SparseLevel.
struct SparseLevel {
  static SparseLevel dense(int32_t size) { return {TB_SPARSE_LEVEL_DENSE, size}; }
  static SparseLevel csr(std::vector<int32_t> segments, std::vector<int32_t> indices,
                         int32_t size = 0) {
    return {TB_SPARSE_LEVEL_CSR, size, std::move(segments), std::move(indices)};
  }

  int32_t format = TB_SPARSE_LEVEL_DENSE;
  int32_t dense_size = 0;
  std::vector<int32_t> segments{};
  std::vector<int32_t> indices{};
};

/// As TB_Sparsity.
struct Sparsity {
  std::vector<SparseLevel> levels{};
  std::vector<int32_t> traversal_order{};
  std::vector<int32_t> block_map{};
};

/// The fields of TB_TensorSpec that most tensors are made from, with lists of their own.
struct Description {
  int32_t dtype = 0;
  Dims dims{};
  std::string name{};
  uint32_t flags = 0;
  /// Empty if every dim is fixed, or with TB_TENSOR_UNKNOWN_RANK.
  Dims signature{};
  std::optional<Quantization> quantization{};
  std::optional<Sparsity> sparsity{};
  size_t string_capacity = 0;
};

namespace detail {

template <class Item>
const Item* data_or_null(const std::vector<Item>& list) {
  return list.empty() ? nullptr : list.data();
}

template <class Item, class Count>
std::vector<Item> list_of(const Item* items, Count count) {
  return std::vector<Item>(items, items + count);
}

inline TB_Quantization to_c(const Quantization& from) {
  if (!from.zero_points.empty())
    check_length("zero_points", from.zero_points.size(), from.scales.size());
  return {sizeof(TB_Quantization),
          from.scales.data(),
          data_or_null(from.zero_points),
          from.scales.size(),
          from.block_size,
          from.axis,
          0};
}

inline Quantization from_c(const TB_Quantization& from) {
  return {list_of(from.scales, from.count), list_of(from.zero_points, from.count), from.axis,
          from.block_size};
}

inline Sparsity from_c(const TB_Sparsity& from) {
  Sparsity sparsity{{},
                    list_of(from.traversal_order, from.level_count),
                    list_of(from.block_map, from.block_map_count)};
  for (const TB_SparseLevel& level : list_of(from.levels, from.level_count)) {
    sparsity.levels.push_back({level.format, level.dense_size,
                               list_of(level.segments, level.segment_count),
                               list_of(level.indices, level.index_count)});
  }
  return sparsity;
}

// A description as a TB_TensorSpec, which points into both this and the description.
class SpecOf {
 public:
  explicit SpecOf(const Description& from) {
    if (!from.signature.empty()) check_length("signature", from.signature.size(), from.dims.size());
    spec_.struct_size = sizeof spec_;
    spec_.dtype = from.dtype;
    spec_.rank = rank_of(from.dims);
    spec_.dims = from.dims.data();
    spec_.name = c_text(from.name);
    spec_.flags = from.flags;
    spec_.signature = data_or_null(from.signature);
    spec_.string_capacity = from.string_capacity;
    if (from.quantization) spec_.quantization = &(quantization_ = to_c(*from.quantization));
    if (from.sparsity) set_sparsity(*from.sparsity);
  }
  SpecOf(const SpecOf&) = delete;
  SpecOf& operator=(const SpecOf&) = delete;

  const TB_TensorSpec* get() const { return &spec_; }

 private:
  void set_sparsity(const Sparsity& from) {
    check_length("traversal_order", from.traversal_order.size(), from.levels.size());
    for (const SparseLevel& level : from.levels) {
      levels_.push_back({level.format, level.dense_size, data_or_null(level.segments),
                         level.segments.size(), data_or_null(level.indices), level.indices.size()});
    }
    sparsity_ = {sizeof sparsity_,        rank_of(levels_),
                 rank_of(from.block_map), from.traversal_order.data(),
                 from.block_map.data(),   levels_.data()};
    spec_.sparsity = &sparsity_;
  }

  TB_TensorSpec spec_{};
  TB_Quantization quantization_{};
  TB_Sparsity sparsity_{};
  std::vector<TB_SparseLevel> levels_;
};

}  // namespace detail

}  // namespace TENSORBUF_CPP_ABI
}  // namespace tensorbuf

#endif
