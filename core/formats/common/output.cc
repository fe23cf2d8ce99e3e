#include "core/formats/common/output.h"

#include <algorithm>
#include <new>

namespace tb {

Output::Output(const std::optional<std::string>& path, const std::string& model) {
  if (path) file_.emplace(*path, model);
}

void Output::write_at(int64_t offset, std::span<const std::byte> bytes) {
  if (file_) return file_->write_at(offset, bytes);
  const size_t end = offset + bytes.size();
  if (end > capacity_) {
    // realloc grows a large block by remapping it, where a vector would copy and fill it.
    const size_t capacity = std::max(end, capacity_ + capacity_ / 4);
    void* grown = std::realloc(memory_.get(), capacity);
    if (!grown) throw std::bad_alloc();
    std::ignore = memory_.release();
    memory_.reset(grown);
    capacity_ = capacity;
  }
  std::ranges::copy(bytes, static_cast<std::byte*>(memory_.get()) + offset);
  size_ = std::max(size_, end);
}

void Output::truncate(int64_t size) {
  if (file_) file_->truncate(size);
  size_ = size;
}

TB_Buffer Output::commit() {
  if (!file_) return {memory_.release(), size_, [](void* data, size_t) { std::free(data); }};
  file_->commit();
  return {};
}

}  // namespace tb
