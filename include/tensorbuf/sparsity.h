// Sparse tensors, in TensorFlow Lite's form. TB_NewTensorFromSpec makes one.
//
// A sparse tensor has its full dims, but its storage holds only the stored values, in the order of
// a walk through the levels. Every other element has all bits 0, even if quantized. Copying,
// cloning, reading or saving it gives the dense tensor, and TB_RawView gives the stored values. It
// cannot be written, exported or viewed in another shape.
#ifndef TENSORBUF_SPARSITY_H_
#define TENSORBUF_SPARSITY_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// How a level stores its coordinates.
enum { TB_SPARSE_LEVEL_DENSE = 0, TB_SPARSE_LEVEL_CSR = 1 };

/// The walk starts at position 0. From position p, a dense level leads to `p * dense_size + c` for
/// each coordinate c. A CSR level leads to each i in [`segments[p]`, `segments[p + 1]`), whose
/// coordinate is `indices[i]`. A position after the last level is the index of a stored value.
/// This struct goes in arrays, so it never grows.
typedef struct TB_SparseLevel {
  /// A TB_SPARSE_LEVEL_*.
  int32_t format;
  /// The number of coordinates. It may be 0 for a CSR level that does not walk a block.
  int32_t dense_size;
  /// CSR: one more than the positions before this level, rising from 0 to `index_count`.
  const int32_t* segments;
  size_t segment_count;
  /// CSR: strictly increasing within each segment.
  const int32_t* indices;
  size_t index_count;
} TB_SparseLevel;

/// The levels of a sparse tensor, and the axes that they walk.
typedef struct TB_Sparsity {
  /// `sizeof(TB_Sparsity)`. Fields past this size count as zero.
  size_t struct_size;
  /// The tensor's rank plus `block_map_count`.
  int32_t level_count;
  /// How many axes are cut into blocks. A block's length divides its axis's dim.
  int32_t block_map_count;
  /// The axis that each level walks: the tensor's own in any order, then the blocks' in any order.
  const int32_t* traversal_order;
  /// Axis `rank + j` runs within the blocks of the tensor's axis `block_map[j]`.
  const int32_t* block_map;
  /// In the order of the walk.
  const TB_SparseLevel* levels;
} TB_Sparsity;

#ifdef __cplusplus
}
#endif

#endif
