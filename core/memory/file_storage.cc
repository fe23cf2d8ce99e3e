#include "core/memory/file_storage.h"

#include "core/base/error.h"
#include "core/memory/allocator.h"

namespace tb {
namespace {

class MappedStorage final : public Storage {
 public:
  MappedStorage(os::Mapping mapping, bool read_only)
      : Storage(Thread::current(), Counter::kMappedBytes,
                {or_placeholder(mapping.bytes().data()),
                 static_cast<int64_t>(mapping.bytes().size()), TB_ALLOCATION_MAPPED, read_only}),
        mapping_(std::move(mapping)) {}

  void prepare_export(std::span<std::byte> bytes) const override {
    if (mapping_.is_protected()) os::allow_private_writes(bytes);
  }

 private:
  void destroy(Thread& thread) noexcept override {
    retire(thread, Counter::kMappedBytes);
    delete this;
  }

  os::Mapping mapping_;
};

}  // namespace

Ref<Storage> map_file(const os::InputFile& file, int64_t offset, int64_t size, bool copy_on_write) {
  if (offset < 0) fail_argument("offset ", offset, " is negative");
  if (size < -1) fail_argument("size ", size, " is negative, and not -1");
  if (offset > file.size() || size > file.size() - offset) {
    fail(TB_CODE_OUT_OF_RANGE, "offset ", offset, " and size ", size, " leave the ", file.size(),
         " bytes of ", quote(file.path()));
  }
  if (size < 0) size = file.size() - offset;
  return Ref<Storage>(new MappedStorage(file.map(offset, size, copy_on_write), !copy_on_write));
}

Ref<Storage> read_file(const os::InputFile& file) {
  Ref<Storage> storage = allocate_storage(Thread::current(), file.size());
  file.read(0, storage->host_bytes());
  return storage;
}

}  // namespace tb
