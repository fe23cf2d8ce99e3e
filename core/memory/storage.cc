#include "core/memory/storage.h"

#include "core/base/error.h"

namespace tb {

std::span<std::byte> Storage::host_bytes() const {
  if (!is_on_host()) {
    fail(TB_CODE_FAILED_PRECONDITION, "the bytes are on a device (DLPack device type ",
         device_.type, ", id ", device_.id, "), which tensorbuf does not touch");
  }
  return {data(), static_cast<size_t>(size_)};
}

Ref<Storage> Storage::slice(size_t offset, size_t size, bool read_only) const {
  const auto available = static_cast<size_t>(size_);
  if (offset > available || size > available - offset) {
    fail(TB_CODE_OUT_OF_RANGE, "offset ", offset, " and size ", size, " leave the storage's ",
         size_, " bytes");
  }
  void* block = Thread::current().blocks.take(sizeof(Storage));
  const Root range{address_ + offset, static_cast<int64_t>(size), allocation_type_,
                   read_only_ || read_only, device_};
  return Ref(new (block) Storage(range, share(root()).release()));
}

Ref<Storage> Storage::restricted(bool read_only) const {
  return read_only && !read_only_ ? slice(0, size_, true) : share(*this);
}

void Storage::destroy(Thread& thread) noexcept {
  root_->unref(thread);
  thread.blocks.give_back(this, sizeof(Storage));
}

std::string Storage::describe() const {
  std::string text = concat("storage of ", size_, " bytes");
  if (size_ != root().size_) {
    text += concat(" at offset ", address_ - root().address_, " of ", root().size_);
  }
  return concat(text, ", ", describe_memory(read_only_));
}

std::string Storage::describe_memory(bool read_only) const {
  const char* allocator = root().allocator_name();
  std::string text = allocation_type_ == TB_ALLOCATION_MAPPED ? "mapped" : "wrapped";
  if (allocator) text = concat("from allocator ", quote(allocator));
  if (device_.type != TB_DEVICE_CPU) text += concat(", device ", device_.type, ":", device_.id);
  return read_only ? text + ", read-only" : text;
}

}  // namespace tb
