#include "core/formats/open.h"

#include "core/formats/safetensors.h"
#include "core/memory/file_storage.h"

namespace tb {
namespace {

Ref<TensorFile> open_bytes(const Storage& storage, const std::string& label) {
  const std::span<std::byte> bytes = storage.host_bytes();
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  try {
    if (text.starts_with("version https://git-lfs")) {
      fail_damaged("this is a Git LFS pointer, not the data; fetch it with `git lfs pull`");
    }
    return open_safetensors(storage, label);
  } catch (const Error& error) {
    fail(error.code(), label, ": ", error.what());
  }
}

}  // namespace

Ref<TensorFile> open_file(const std::string& path, bool in_memory) {
  const os::InputFile file(path);
  return open_bytes(*(in_memory ? read_file(file) : map_file(file)), quoted(path));
}

Ref<TensorFile> open_storage(const Storage& storage) { return open_bytes(storage, "the storage"); }

}  // namespace tb
