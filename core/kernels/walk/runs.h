// Moving many short runs of elements, each of which lies wherever a table says.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/kernels/convert/recipe.h"

namespace tb {

// One end of such a move. Offsets and the stride count elements, which are whole bytes.
struct Runs {
  std::byte* data;
  const int64_t* offsets;  // of each run
  int64_t stride;          // within a run
  bool is_dense;           // whether the runs are one, at `data`
};

// One run of any length, in order.
void move_run(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
              int64_t length, int64_t element_bytes);

// The same with a cast. The source's step counts bytes.
void cast_run(StridedCast* cast, std::byte* to, int64_t to_stride, int64_t to_bytes,
              const std::byte* from, int64_t from_step, int64_t length);

// Copies runs of one length between two types. No coefficient of the recipe varies.
class RunCopier {
 public:
  static constexpr int64_t kMaxRuns = 512;
  // From here on, a run repays a kernel's call of its own.
  static constexpr int64_t kLongRun = 256;

  // `length` is below kLongRun.
  RunCopier(const Recipe& recipe, const ElementType& to, const ElementType& from, int64_t length);

  // The most runs that copy() takes.
  int64_t capacity() const { return capacity_; }
  Runs dense(std::byte* data) const { return {data, dense_offsets_, 1, true}; }

  // The two ends share no byte, unless they are the same. Any thread may call it.
  void copy(const Runs& to, const Runs& from, int64_t count) const;

 private:
  const Recipe& recipe_;
  int64_t to_bytes_, from_bytes_, length_, capacity_;
  int64_t dense_offsets_[kMaxRuns];
};

}  // namespace tb
