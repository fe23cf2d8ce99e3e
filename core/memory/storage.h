// Reference-counted bytes that never move. Subclasses are roots, each with its own way of giving
// the bytes back, but for Slice.
#pragma once

#include <atomic>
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

// What core/devices hangs on a root that has met a fence or a delegate.
class RootWatcher {
 public:
  virtual void root_is_gone(Thread& thread) noexcept = 0;

 protected:
  ~RootWatcher() = default;
};

class Storage : public Object {
 public:
  // A number, because a device's address may be no pointer at all. Where the host's bytes come
  // late, it counts from 0.
  uintptr_t address() const { return address_; }
  int64_t size() const { return size_; }
  Device device() const { return root().root_device(); }
  int32_t allocation_type() const;
  bool is_read_only() const { return read_only_; }
  bool is_on_host() const {
    return allocation_type_ != TB_ALLOCATION_DEVICE && allocation_type_ != TB_ALLOCATION_NONE;
  }
  bool address_is_pointer() const { return address_is_pointer_; }
  const Storage& root() const;
  bool is_only_reference() const {
    return has_one_reference() && root().has_one_reference() &&
           allocation_type_ != TB_ALLOCATION_ARENA;
  }

  // Null unless the host has the bytes. Whether they are ready is for core/devices to say.
  std::byte* data() const { return address_is_pointer_ ? fixed_data() : late_data(); }
  // The same, but null also where the host's bytes come late.
  std::byte* fixed_data() const {
    return address_is_pointer_ ? reinterpret_cast<std::byte*>(address_) : nullptr;
  }

  // Throws if this stands in for a dataless tensor's bytes.
  void check_has_data() const;
  // Throws unless the host can have the bytes.
  void check_on_host() const;
  // data(), after that check.
  std::span<std::byte> host_bytes() const;

  Ref<Storage> slice(size_t offset, size_t size, bool read_only = false) const;

  // This storage, or a read-only slice of all of it if `read_only` asks for more than it has.
  Ref<Storage> restricted(bool read_only) const;

  // A slice of all of it, which passes `turn` on to its own slices. Others have none.
  Ref<Storage> with_turn(Ref<Object> turn, bool read_only) const;
  virtual Object* turn() const { return nullptr; }

  // Makes a root read-only for good, before anything else refers to it.
  void freeze() { read_only_ = true; }

  // These answer for the root.
  int64_t version() const { return static_cast<int64_t>(root().changes_.load() >> 1); }
  bool has_changed() const { return (root().changes_.load() & kSeen) == 0; }
  void clear_changed() const { root().changes_.fetch_or(kSeen); }
  void count_change() const noexcept;
  std::atomic<RootWatcher*>& watcher() const { return root().watcher_; }

  // Ask these of a root.
  virtual int64_t allocated_bytes() const { return -1; }
  virtual const char* allocator_name() const { return nullptr; }
  // The pointer or device handle that the owner knows the memory by.
  virtual uintptr_t origin() const { return address_; }
  // Of a root in shared memory, which other roots may map at other addresses; otherwise 0.
  virtual uint64_t shared_inode() const { return 0; }
  // Before these bytes go to a runtime that may write to them, read-only or not. It may throw.
  virtual void prepare_export(std::span<std::byte> /*bytes*/) const {}
  // A hint that a caller has taken a tensor of this many of the bytes.
  virtual void note_taken(int64_t /*size*/) const noexcept {}
  // A hint that these bytes will not be read again soon, and so need not count as resident.
  virtual void done_with(std::span<const std::byte> /*bytes*/) const noexcept {}

  std::string describe() const override;
  // As "mapped, read-only".
  std::string describe_memory(bool read_only) const;

 protected:
  struct Root {
    uintptr_t address;
    int64_t size;
    int32_t allocation_type;
    bool read_only;
    bool comes_late = false;  // see late_root_data()
  };

  // A root counts itself and its bytes when it is made, and calls retire() in destroy(). Counting
  // comes first because compilers keep every store that precedes an atomic one.
  Storage(Thread& thread, Counter bytes, const Root& root) noexcept
      : Storage((count(thread, bytes, 1, root.size), root), false) {}

  void retire(Thread& thread, Counter bytes) const noexcept {
    count(thread, bytes, -1, size_);
    if (RootWatcher* watcher = watcher_.load(std::memory_order_relaxed)) [[unlikely]] {
      watcher->root_is_gone(thread);
    }
  }

  virtual Device root_device() const { return {}; }

  // For a root whose host bytes are allocated on first use: those, or null until then.
  virtual std::byte* late_root_data() const { return nullptr; }

  // Empty storages point here rather than at null.
  static uintptr_t or_placeholder(const void* data) {
    alignas(kMinAlignment) static std::byte placeholder[1];
    return reinterpret_cast<uintptr_t>(data ? data : placeholder);
  }

 private:
  class Slice;
  static constexpr uint64_t kSeen = 1;

  Storage(const Root& range, bool is_slice) noexcept
      : allocation_type_(static_cast<uint8_t>(range.allocation_type)),
        read_only_(range.read_only),
        address_is_pointer_(is_on_host() && !range.comes_late),
        is_slice_(is_slice),
        address_(range.address),
        size_(range.size) {}

  static void count(Thread& thread, Counter bytes, int64_t sign, int64_t size) noexcept {
    thread.count(Counter::kStorages, sign);
    thread.count(bytes, sign * size);
  }

  Ref<Storage> cut(size_t offset, size_t size, bool read_only, Ref<Object> turn) const;
  std::byte* late_data() const;

  // Every live tensor pays for these, so what only some storages need is left to subclasses.
  uint8_t allocation_type_;
  bool read_only_;
  bool address_is_pointer_;
  bool is_slice_;
  uintptr_t address_;
  int64_t size_;
  mutable std::atomic<uint64_t> changes_{0};  // the version, above kSeen
  mutable std::atomic<RootWatcher*> watcher_{nullptr};
};

class Storage::Slice final : public Storage {
 public:
  Slice(const Root& range, const Storage& root, Ref<Object> turn)
      : Storage(range, true), root_(share(root).release()), turn_(turn.release()) {}

  Object* turn() const override { return turn_; }

 private:
  friend class Storage;

  void destroy(Thread& thread) noexcept override;

  const Storage* root_;  // a reference
  Object* turn_;         // a reference, or null
};

inline const Storage& Storage::root() const {
  return is_slice_ ? *static_cast<const Slice*>(this)->root_ : *this;
}

}  // namespace tb
