// Reference-counted bytes that never move. Subclasses are roots, each with its own way of giving
// the bytes back; a plain Storage is a slice of a root.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "core/base/object.h"
#include "tensorbuf/storage.h"

namespace tb {

// Small enough that a sum of two sizes, or a stride times its dim, cannot overflow.
inline constexpr int64_t kMaxBytes = (int64_t{1} << 62) - 1;
inline constexpr size_t kMinAlignment = 64;

struct Device {
  int32_t type = TB_DEVICE_CPU;
  int32_t id = 0;
};

class Storage : public Object {
 public:
  // A number, because a device's address may be no pointer at all.
  uintptr_t address() const { return address_; }
  int64_t size() const { return size_; }
  Device device() const { return device_; }
  int32_t allocation_type() const { return allocation_type_; }
  bool is_read_only() const { return read_only_; }
  bool is_on_host() const { return allocation_type_ != TB_ALLOCATION_DEVICE; }
  const Storage& root() const { return root_ ? *root_ : *this; }
  bool is_only_reference() const { return has_one_reference() && root().has_one_reference(); }

  // Null on a device.
  std::byte* data() const {
    return is_on_host() ? reinterpret_cast<std::byte*>(address_) : nullptr;
  }

  // Throws on a device.
  std::span<std::byte> host_bytes() const;

  Ref<Storage> slice(size_t offset, size_t size, bool read_only = false) const;

  // This storage, or a read-only slice of all of it if `read_only` asks for more than it has.
  Ref<Storage> restricted(bool read_only) const;

  // Ask these of a root.
  virtual int64_t allocated_bytes() const { return -1; }
  virtual const char* allocator_name() const { return nullptr; }
  // The pointer or device handle that the owner knows the memory by.
  virtual uintptr_t origin() const { return address_; }

  std::string describe() const override;
  // As "mapped, read-only".
  std::string describe_memory(bool read_only) const;

 protected:
  struct Root {
    uintptr_t address;
    int64_t size;
    uint8_t allocation_type;
    bool read_only;
    Device device = {};
  };

  // A root counts itself and its bytes when it is made, and uncounts them in destroy(). Counting
  // comes first because compilers keep every store that precedes an atomic one.
  Storage(Thread& thread, Counter bytes, const Root& root) noexcept
      : Storage((count(thread, bytes, 1, root.size), root), nullptr) {}

  void uncount(Thread& thread, Counter bytes) const noexcept { count(thread, bytes, -1, size_); }

  // Empty storages point here rather than at null.
  static uintptr_t or_placeholder(const void* data) {
    alignas(kMinAlignment) static std::byte placeholder[1];
    return reinterpret_cast<uintptr_t>(data ? data : placeholder);
  }

 private:
  Storage(const Root& range, const Storage* root) noexcept
      : allocation_type_(range.allocation_type),
        read_only_(range.read_only),
        address_(range.address),
        size_(range.size),
        root_(root),
        device_{range.device.type, range.device.id} {}

  static void count(Thread& thread, Counter bytes, int64_t sign, int64_t size) noexcept {
    thread.count(Counter::kStorages, sign);
    thread.count(bytes, sign * size);
  }

  void destroy(Thread& thread) noexcept override;

  uint8_t allocation_type_;
  bool read_only_;
  uintptr_t address_;
  int64_t size_;
  const Storage* root_;  // a reference; null in a root
  Device device_;
};

}  // namespace tb
