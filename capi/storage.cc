#include "tensorbuf/storage.h"

#include "capi/internal/allocation.h"
#include "capi/internal/call.h"
#include "capi/internal/data_getter.h"
#include "core/devices/readiness.h"
#include "core/memory/buffer_export.h"
#include "core/memory/file_storage.h"
#include "core/memory/shared_storage.h"
#include "core/memory/wrapped_storage.h"

using namespace tb;
using namespace tb::capi;

TB_EXPORT TB_Status TB_AllocateStorage(size_t size, size_t alignment, TB_Allocator allocator,
                                       uint32_t flags, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Allocation allocation(call, allocator, alignment, flags);
    return allocate_storage(call.thread, size, allocation.options());
  });
}

TB_EXPORT TB_Status TB_NewStorage(void* data, size_t size, TB_Deallocator deallocator, void* arg,
                                  uint32_t flags, TB_Storage* out) {
  return create(out, [&](const Call& call) -> Ref<Storage> {
    const Flags given(flags, TB_MEMORY_READ_ONLY | TB_MEMORY_KEEP_MODULE);
    auto storage = WrappedStorage::borrow(call.thread, data, size, given.has(TB_MEMORY_READ_ONLY));
    storage->keep_loaded(os::hold_module(deallocator, given.has(TB_MEMORY_KEEP_MODULE)));
    storage->adopt(deallocator, arg);
    return storage;
  });
}

TB_EXPORT TB_Status TB_MapStorage(const char* path, int64_t offset, int64_t size, uint32_t flags,
                                  TB_Storage* out) {
  return create(out, [&](const Call& /*call*/) {
    expect_no_flags(flags);
    return map_file(os::InputFile(non_null(path, "path")), offset, size);
  });
}

TB_EXPORT TB_Status TB_SliceStorage(TB_Storage storage, size_t offset, size_t size,
                                    TB_Storage* out) {
  return create(out, [&](const Call& call) {
    return Pinned<Storage>(call, storage, "storage")->slice(offset, size);
  });
}

TB_EXPORT TB_Status TB_StorageRoot(TB_Storage storage, TB_Storage* out) {
  return create(out, [&](const Call& call) {
    const Pinned<Storage> slice(call, storage, "storage");
    if (Object* turn = slice->turn())
      return slice->root().with_turn(share(*turn), slice->is_read_only());
    return slice->root().restricted(slice->is_read_only());
  });
}

TB_EXPORT const void* TB_StorageData(TB_Storage storage) {
  return ready_data<Storage, false>(storage);
}

TB_EXPORT void* TB_StorageMutableData(TB_Storage storage) {
  return ready_data<Storage, true>(storage);
}

TB_EXPORT int64_t TB_StorageSize(TB_Storage storage) {
  return cached<Storage>(storage, &Slot::byte_size);
}

TB_EXPORT TB_Status TB_GetStorageInfo(TB_Storage storage, TB_StorageInfo* info) {
  return guard([&](const Call& call) {
    const Pinned<Storage> slice(call, storage, "storage");
    const Storage& root = slice->root();
    TB_StorageInfo facts{};
    facts.root_offset = slice->address() - root.address();
    facts.allocated_bytes = root.allocated_bytes();
    facts.allocator_name = root.allocator_name();
    facts.allocation_type = root.allocation_type();
    facts.owns_memory = root.allocator_name() ? 1 : 0;
    facts.device_type = root.device().type;
    facts.device_id = root.device().id;
    facts.flags = slice->is_read_only() ? TB_MEMORY_READ_ONLY : 0;
    if (has_shared_descriptor(root)) facts.flags |= TB_MEMORY_SHARED;
    write_struct(info, "info", facts);
  });
}

TB_EXPORT TB_Status TB_StorageFromBuffer(TB_Buffer* buffer, uint32_t flags, TB_Storage* out) {
  return create(out, [&](const Call& /*call*/) {
    const Flags given(flags, TB_MEMORY_READ_ONLY | TB_MEMORY_KEEP_MODULE);
    Ref<Storage> storage =
        import_buffer(*non_null(buffer, "buffer"), given.has(TB_MEMORY_READ_ONLY),
                      given.has(TB_MEMORY_KEEP_MODULE));
    *buffer = {};
    return storage;
  });
}

TB_EXPORT TB_Status TB_StorageToBuffer(TB_Storage storage, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Storage> source(call, storage, "storage");
    expect_empty(buffer, "buffer");
    wait_until_ready(*source);
    *buffer = export_buffer(*source);
  });
}
