#include "core/memory/storage.h"

#include "core/base/error.h"

namespace tb {

void Storage::Slice::destroy(Thread& thread) noexcept {
  if (turn_) turn_->unref(thread);
  root_->unref(thread);
  thread.blocks.give_back(this, sizeof(Slice));
}

int32_t Storage::allocation_type() const {
  const bool is_constant = allocation_type_ == TB_ALLOCATION_DYNAMIC && root().read_only_;
  return is_constant ? int32_t{TB_ALLOCATION_PERSISTENT_READ_ONLY} : allocation_type_;
}

std::byte* Storage::late_data() const {
  std::byte* start = root().late_root_data();
  return start ? start + address_ : nullptr;
}

void Storage::check_has_data() const {
  if (allocation_type_ == TB_ALLOCATION_NONE) {
    fail(TB_CODE_FAILED_PRECONDITION, "the tensor is dataless; allocate one from its spec");
  }
}

void Storage::check_on_host() const {
  check_has_data();
  if (allocation_type_ == TB_ALLOCATION_DEVICE) {
    fail(TB_CODE_FAILED_PRECONDITION, "the bytes are on a device (DLPack device type ",
         device().type, ", id ", device().id, "), which tensorbuf does not touch");
  }
}

std::span<std::byte> Storage::host_bytes() const {
  check_on_host();
  return {data(), static_cast<size_t>(size_)};
}

Ref<Storage> Storage::cut(size_t offset, size_t size, bool read_only, Ref<Object> turn) const {
  void* block = Thread::current().blocks.take(sizeof(Slice));
  const Root range{address_ + offset, static_cast<int64_t>(size), allocation_type_,
                   read_only_ || read_only, !address_is_pointer_};
  return Ref<Storage>(new (block) Slice(range, root(), std::move(turn)));
}

Ref<Storage> Storage::slice(size_t offset, size_t size, bool read_only) const {
  const auto available = static_cast<size_t>(size_);
  if (offset > available || size > available - offset) {
    fail(TB_CODE_OUT_OF_RANGE, "offset ", offset, " and size ", size, " leave the storage's ",
         size_, " bytes");
  }
  return cut(offset, size, read_only, turn() ? share(*turn()) : Ref<Object>());
}

Ref<Storage> Storage::with_turn(Ref<Object> turn, bool read_only) const {
  return cut(0, size_, read_only, std::move(turn));
}

Ref<Storage> Storage::restricted(bool read_only) const {
  return read_only && !read_only_ ? slice(0, size_, true) : share(*this);
}

void Storage::count_change() const noexcept {
  std::atomic<uint64_t>& changes = root().changes_;
  uint64_t old = changes.load(std::memory_order_relaxed);
  while (!changes.compare_exchange_weak(old, (old | kSeen) + 1)) {
  }
}

std::string Storage::describe() const {
  std::string text = concat("storage of ", size_, " bytes");
  if (size_ != root().size_) {
    text += concat(" at offset ", address_ - root().address_, " of ", root().size_);
  }
  return concat(text, ", ", describe_memory(read_only_));
}

std::string Storage::describe_memory(bool read_only) const {
  if (allocation_type_ == TB_ALLOCATION_NONE) return "dataless";
  const char* allocator = root().allocator_name();
  std::string text = allocation_type_ == TB_ALLOCATION_MAPPED ? "mapped" : "wrapped";
  if (allocator) text = concat("from allocator ", quote(allocator));
  if (allocation_type_ == TB_ALLOCATION_ARENA) text = "in an arena";
  if (allocation_type_ == TB_ALLOCATION_ARENA_PERSISTENT) text = "persistent in an arena";
  if (device().type != TB_DEVICE_CPU) text += concat(", device ", device().type, ":", device().id);
  return read_only ? text + ", read-only" : text;
}

}  // namespace tb
