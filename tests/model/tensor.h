// The models of a storage and a tensor. A tensor has no strides here: it lists where each element
// is, so that what a view should be follows from its definition alone.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "tests/model/elements.h"
#include "tests/model/root.h"

namespace model {

// Part of a root, as one handle may use it.
struct Range {
  uint8_t* address(int64_t place) const { return root->memory->address + place; }
  uint32_t flags() const { return is_read_only ? TB_MEMORY_READ_ONLY : 0; }

  std::shared_ptr<Root> root;
  int64_t start;  // in the root's memory
  int64_t size;
  bool is_read_only;
};

Range whole(std::shared_ptr<Root> root, uint32_t flags = 0);

struct Storage : Object {
  explicit Storage(Range bytes) : Object(TB_KIND_STORAGE), range(std::move(bytes)) {}
  void verify(TB_Handle handle) const override;

  Range range;
};

struct Tensor : Object {
  // Row-major, at the start of the range.
  Tensor(Range bytes, const Type& element_type, Dims shape);
  void verify(TB_Handle handle) const override;

  Root& root() const { return *range.root; }
  int32_t rank() const { return rank_of(dims); }
  int64_t count() const { return std::ssize(places); }
  int64_t byte_size() const { return count() * type->size; }
  bool is_contiguous() const;
  bool has_distinct_places() const;
  // What a TB_ACCESS_* to this tensor is to its root.
  Use use(int32_t access, Side side = Side::kHost) const;

  Values values() const;
  // Expects the first elements to have these values.
  void assign(const Values& new_values) const;

  Range range;
  const Type* type;
  Dims dims;
  Dims places;  // of each element in the root's memory, in row-major order
  std::string name;
};

}  // namespace model
