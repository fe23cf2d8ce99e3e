#include "core/os/shared_memory.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/os/windows/calls.h"

namespace tb::os {

Descriptor create_shared_memory(int64_t size) {
  // With an empty access list, no duplicate of a handle can have more rights than the handle has.
  ACL nobody{};
  SECURITY_DESCRIPTOR rights{};
  InitializeAcl(&nobody, sizeof nobody, ACL_REVISION);
  InitializeSecurityDescriptor(&rights, SECURITY_DESCRIPTOR_REVISION);
  SetSecurityDescriptorDacl(&rights, TRUE, &nobody, FALSE);
  SECURITY_ATTRIBUTES security{sizeof security, &rights, FALSE};
  const std::string action = concat("allocate ", size, " bytes of shared memory");
  size = std::max<int64_t>(size, 1);
  Descriptor memory = own(CreateFileMappingW(INVALID_HANDLE_VALUE, &security, PAGE_READWRITE,
                                             size >> 32, static_cast<DWORD>(size), nullptr));
  if (memory.is_open()) return memory;
  // That is how it refuses a size beyond all reason.
  const bool is_too_large = GetLastError() == ERROR_INVALID_PARAMETER;
  fail_system_error(is_too_large ? ERROR_COMMITMENT_LIMIT : last_error(), action, {});
}

// No documented call describes a section, so this looks at views of it. They have whole pages.
SharedMemory::SharedMemory(int descriptor) : descriptor_(descriptor) {
  if (DWORD flags = 0; descriptor <= 0 || !GetHandleInformation(handle_of(descriptor), &flags)) {
    fail_argument("descriptor ", descriptor, " is not open");
  }
  void* view = MapViewOfFile(handle_of(descriptor), FILE_MAP_WRITE, 0, 0, 0);
  is_writable_ = view != nullptr;
  if (!view && !is_system_failure())
    view = MapViewOfFile(handle_of(descriptor), FILE_MAP_READ, 0, 0, 0);
  if (!view && is_system_failure()) fail_last_error("examine shared memory");
  MEMORY_BASIC_INFORMATION region{};
  if (view) {
    VirtualQuery(view, &region, sizeof region);
    UnmapViewOfFile(view);
  }
  if (region.State != MEM_COMMIT || region.Type != MEM_MAPPED) {
    fail(TB_CODE_FAILED_PRECONDITION, "descriptor ", descriptor,
         " is not a readable file mapping whose pages are committed");
  }
  size_ = static_cast<int64_t>(region.RegionSize);
}

Mapping SharedMemory::map(size_t offset, size_t size, bool writable, size_t alignment) const {
  // Private pages show others' writes, until they are written to here.
  if (!writable) {
    std::optional<Mapping> mapping = map_privately(handle_of(descriptor_), offset, size, false);
    if (!mapping) fail_last_error("map shared memory");
    return *std::move(mapping);
  }
  const auto [start, length] = view_around(offset, size);
  for (;;) {
    // Another thread may take the room before the view does.
    std::byte* place = nullptr;
    if (alignment > kViewAlignment) {
      void* room = VirtualAlloc(nullptr, length + alignment, MEM_RESERVE, PAGE_NOACCESS);
      if (!room) fail_last_error("align shared memory");
      place = static_cast<std::byte*>(room) + -reinterpret_cast<uintptr_t>(room) % alignment;
      VirtualFree(room, 0, MEM_RELEASE);
    }
    void* pages = MapViewOfFileEx(handle_of(descriptor_), FILE_MAP_WRITE, start >> 32,
                                  static_cast<DWORD>(start), length, place);
    if (pages) return {{static_cast<std::byte*>(pages), length}, offset - start};
    if (!place || GetLastError() != ERROR_INVALID_ADDRESS) fail_last_error("map shared memory");
  }
}

int duplicate_shared_memory(int descriptor, bool read_only) {
  HANDLE duplicate = nullptr;
  if (!DuplicateHandle(GetCurrentProcess(), handle_of(descriptor), GetCurrentProcess(), &duplicate,
                       FILE_MAP_READ, FALSE, read_only ? 0 : DUPLICATE_SAME_ACCESS)) {
    fail_last_error("duplicate the descriptor of shared memory");
  }
  return HandleToLong(duplicate);
}

}  // namespace tb::os
