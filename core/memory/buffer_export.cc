#include "core/memory/buffer_export.h"

#include <map>
#include <utility>

#include "core/base/lock.h"
#include "core/memory/wrapped_storage.h"

namespace tb {
namespace {

// A buffer's deallocator gets only a pointer and a length, so those must find the storage. Exports
// that share both cannot be told apart, and are all held until the last one goes.
struct Exports {
  size_t count = 0;
  bool any_read_only = false;
  std::map<const Storage*, Ref<Storage>> storages;
};

using ExportTable = std::map<std::pair<uintptr_t, size_t>, Exports>;

// Never destroyed: finalizers may release exports after static destructors have run.
ExportTable* table = nullptr;

ExportTable::key_type key_for(const void* data, size_t length) {
  return {reinterpret_cast<uintptr_t>(data), length};
}

void release_export(void* data, size_t length) {
  Thread* thread = Thread::try_current();
  if (!thread) return;
  {
    ExportTable::node_type last;  // outlives the lock
    const Locked locked(Lock::kBufferExports);
    const auto found = table->find(key_for(data, length));
    if (found != table->end() && --found->second.count == 0) last = table->extract(found);
  }
  thread->run_deferred();
}

bool is_read_only_export(const TB_Buffer& buffer) {
  if (buffer.data_deallocator != release_export) return false;
  const Locked locked(Lock::kBufferExports);
  const auto found = table->find(key_for(buffer.data, buffer.length));
  return found != table->end() && found->second.any_read_only;
}

void call_buffer_deallocator(void* data, size_t length, void* deallocator) {
  reinterpret_cast<decltype(TB_Buffer::data_deallocator)>(deallocator)(data, length);
}

}  // namespace

TB_Buffer export_buffer(const Storage& storage) {
  const std::span<std::byte> bytes = storage.host_bytes();
  // Allocated before the table changes, so that failure leaves no half-made entry.
  decltype(Exports::storages) added;
  added.emplace(&storage.root(), share(storage.root()));

  const Locked locked(Lock::kBufferExports);
  if (!table) table = new ExportTable;
  Exports& exports = (*table)[key_for(bytes.data(), bytes.size())];
  exports.storages.merge(added);
  exports.any_read_only |= storage.is_read_only();
  ++exports.count;
  return {bytes.data(), bytes.size(), release_export};
}

Ref<Storage> import_buffer(const TB_Buffer& buffer, bool read_only, bool keep_module) {
  os::ModuleHold module = keep_module ? os::hold_module(buffer.data_deallocator) : nullptr;
  Ref<WrappedStorage> storage =
      WrappedStorage::borrow(Thread::current(), const_cast<void*>(buffer.data), buffer.length,
                             read_only || is_read_only_export(buffer));
  if (buffer.data_deallocator) {
    storage->adopt(call_buffer_deallocator, reinterpret_cast<void*>(buffer.data_deallocator),
                   std::move(module));
  }
  return storage;
}

}  // namespace tb
