#include "core/memory/buffer_export.h"

#include <map>
#include <memory>
#include <utility>

#include "core/base/lock.h"
#include "core/memory/wrapped_storage.h"
#include "core/os/exit.h"

namespace tb {
namespace {

using Roots = std::map<const Storage*, Ref<Storage>>;

// A buffer's deallocator gets only a pointer and a length, so those must find the storage. Exports
// that share both cannot be told apart, and are all held until the last one goes.
struct Exports {
  size_t count = 0;
  Roots roots;
};

using ExportTable = std::map<std::pair<uintptr_t, size_t>, Exports>;

// Never destroyed: finalizers may release exports after static destructors have run.
ExportTable* table = nullptr;

ExportTable::key_type key_for(const void* data, size_t length) {
  return {reinterpret_cast<uintptr_t>(data), length};
}

void end_export(const void* data, size_t length) {
  ExportTable::node_type last;  // outlives the lock
  const Locked locked(Lock::kBufferExports);
  const auto found = table->find(key_for(data, length));
  if (found != table->end() && --found->second.count == 0) last = table->extract(found);
}

// Which of the two a buffer carries is the only place where it can say read-only.
template <bool kReadOnly>
void release_export(void* data, size_t length) {
  if (Thread* thread = Thread::try_current()) {
    end_export(data, length);
    thread->run_deferred();
  }
}

// Refers to the exported roots directly. A storage that owned the export itself would, once
// exported again, be kept alive by the very entry that it keeps alive.
Ref<Storage> take_back(const TB_Buffer& buffer, bool read_only) {
  auto roots = std::make_unique<Roots>();
  {
    const Locked locked(Lock::kBufferExports);
    const auto found = table->find(key_for(buffer.data, buffer.length));
    if (found != table->end()) *roots = found->second.roots;
  }
  if (roots->empty()) fail_argument("buffer is an export that was already released or changed");
  Ref<Storage> storage;
  if (const Storage& root = *roots->begin()->second; roots->size() == 1) {
    storage = root.slice(static_cast<const std::byte*>(buffer.data) - root.data(), buffer.length,
                         read_only);
  } else {
    auto holder = WrappedStorage::borrow(Thread::current(), const_cast<void*>(buffer.data),
                                         buffer.length, read_only);
    holder->adopt([](void*, size_t, void* held) { delete static_cast<Roots*>(held); },
                  roots.release());
    storage = std::move(holder);
  }
  end_export(buffer.data, buffer.length);
  return storage;
}

void call_buffer_deallocator(void* data, size_t length, void* deallocator) {
  const auto callback = reinterpret_cast<decltype(TB_Buffer::data_deallocator)>(deallocator);
  if (os::can_call(callback)) callback(data, length);
}

}  // namespace

TB_Buffer export_buffer(const Storage& storage) {
  const std::span<std::byte> bytes = storage.host_bytes();
  // Allocated before the table changes, so that failure leaves no half-made entry.
  Roots added;
  added.emplace(&storage.root(), share(storage.root()));

  const Locked locked(Lock::kBufferExports);
  if (!table) table = new ExportTable;
  Exports& exports = (*table)[key_for(bytes.data(), bytes.size())];
  exports.roots.merge(added);
  ++exports.count;
  return {bytes.data(), bytes.size(),
          storage.is_read_only() ? release_export<true> : release_export<false>};
}

Ref<Storage> import_buffer(const TB_Buffer& buffer, bool read_only, bool must_hold_module) {
  if (buffer.data_deallocator == release_export<true>) return take_back(buffer, true);
  if (buffer.data_deallocator == release_export<false>) return take_back(buffer, read_only);
  Ref<WrappedStorage> storage = WrappedStorage::borrow(
      Thread::current(), const_cast<void*>(buffer.data), buffer.length, read_only);
  if (buffer.data_deallocator) {
    storage->keep_loaded(os::hold_module(buffer.data_deallocator, must_hold_module));
    storage->adopt(call_buffer_deallocator, reinterpret_cast<void*>(buffer.data_deallocator));
  }
  return storage;
}

}  // namespace tb
