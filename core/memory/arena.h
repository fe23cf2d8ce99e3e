// One block of memory, cut into roots that overlay each other where their uses do not meet.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/memory/allocator.h"
#include "tensorbuf/arena.h"

namespace tb {

class Arena final : public Object {
 public:
  Arena(std::span<const TB_ArenaRequest> requests, AllocateOptions options);

  int64_t size() const { return block_->size(); }

  // Null if `index` is not a request's.
  const Storage* part(int64_t index) const {
    return index >= 0 && index < std::ssize(parts_) ? parts_[index].get() : nullptr;
  }
  int64_t offset_of(const Storage& part) const { return part.data() - block_->data(); }
  size_t part_count() const { return parts_.size(); }

  std::string describe() const override;

 private:
  Ref<Storage> block_;
  std::vector<Ref<Storage>> parts_;
};

}  // namespace tb
