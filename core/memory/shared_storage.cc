#include "core/memory/shared_storage.h"

#include <utility>

#include "core/base/error.h"
#include "core/os/shared_memory.h"

namespace tb {
namespace {

// Allocated here, or imported.
class SharedStorage final : public Storage {
 public:
  struct Source {
    os::Descriptor descriptor;  // closed in an import that does not keep it
    size_t offset;
    size_t size;
    uint64_t inode;
  };

  SharedStorage(Thread& thread, os::Mapping mapping, Source source, uint8_t allocation_type,
                bool read_only)
      : Storage(thread, counter_for(allocation_type),
                {reinterpret_cast<uintptr_t>(mapping.bytes().data()),
                 static_cast<int64_t>(source.size), allocation_type, read_only}),
        mapping_(std::move(mapping)),
        source_(std::move(source)) {}

  const Source& source() const { return source_; }
  uint64_t shared_inode() const override { return source_.inode; }

  void prepare_export(std::span<std::byte> bytes) const override {
    if (mapping_.is_protected()) os::allow_private_writes(bytes);
  }

  const char* allocator_name() const override {
    return allocation_type() == TB_ALLOCATION_MAPPED ? nullptr : "shared";
  }

 private:
  static Counter counter_for(int32_t allocation_type) {
    return allocation_type == TB_ALLOCATION_MAPPED ? Counter::kMappedBytes
                                                   : Counter::kAllocatedBytes;
  }

  void destroy(Thread& thread) noexcept override {
    retire(thread, counter_for(allocation_type()));
    delete this;
  }

  os::Mapping mapping_;
  Source source_;
};

}  // namespace

Ref<Storage> allocate_shared_storage(Thread& thread, size_t size, size_t alignment,
                                     bool read_only) {
  os::Descriptor descriptor = os::create_shared_memory(static_cast<int64_t>(size));
  // Writable even for a constant, which the library has yet to fill.
  const os::SharedMemory memory(descriptor.number());
  os::Mapping mapping = memory.map(0, size, true, alignment);
  return Ref<Storage>(new SharedStorage(thread, std::move(mapping),
                                        {std::move(descriptor), 0, size, memory.inode()},
                                        TB_ALLOCATION_DYNAMIC, read_only));
}

Ref<Storage> import_shared_storage(Thread& thread, int descriptor, size_t offset, size_t size,
                                   bool read_only, bool keep_descriptor) {
  const os::SharedMemory memory(descriptor);
  const auto available = static_cast<size_t>(memory.size());
  if (offset > available || size > available - offset) {
    fail(TB_CODE_OUT_OF_RANGE, "offset ", offset, " and size ", size, " leave the ", available,
         " bytes of descriptor ", descriptor);
  }
  const bool writable = memory.is_writable() && !read_only;
  os::Mapping mapping = memory.map(offset, size, writable);
  os::Descriptor kept(keep_descriptor ? os::duplicate_shared_memory(descriptor, false) : -1);
  return Ref<Storage>(new SharedStorage(thread, std::move(mapping),
                                        {std::move(kept), offset, size, memory.inode()},
                                        TB_ALLOCATION_MAPPED, !writable));
}

bool has_shared_descriptor(const Storage& storage) {
  const auto* root = dynamic_cast<const SharedStorage*>(&storage.root());
  return root && root->source().descriptor.is_open();
}

SharedExport export_shared_storage(const Storage& storage) {
  const auto* root = dynamic_cast<const SharedStorage*>(&storage.root());
  if (!root) {
    fail(TB_CODE_FAILED_PRECONDITION, "storage is not in shared memory (", storage.describe(),
         "); allocate or clone it with TB_MEMORY_SHARED");
  }
  const SharedStorage::Source& source = root->source();
  if (!source.descriptor.is_open()) {
    fail(TB_CODE_FAILED_PRECONDITION, "storage was imported without TB_SHARED_KEEP_DESCRIPTOR");
  }
  return {os::duplicate_shared_memory(source.descriptor.number(), storage.is_read_only()),
          source.offset + (storage.address() - root->address())};
}

}  // namespace tb
