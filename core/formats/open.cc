#include "core/formats/open.h"

#include "core/formats/detect.h"
#include "core/formats/gguf/parts.h"
#include "core/formats/gguf/reader.h"
#include "core/formats/model_folder.h"
#include "core/formats/npy/reader.h"
#include "core/formats/npz/reader.h"
#include "core/formats/safetensors/reader.h"
#include "core/formats/shards/reader.h"
#include "core/formats/tflite/reader.h"
#include "core/memory/file_storage.h"
#include "core/os/folder.h"

namespace tb {
namespace {

enum class Role { kWholeModel, kOnePart };

Ref<TensorFile> open_input(const os::InputFile& file, const OpenOptions& options, Role role);

// Beside the file as it was named, not as it resolves: Hugging Face's cache links every file of a
// snapshot into one folder of blobs.
Siblings siblings_of(const os::InputFile& file, const OpenOptions& options) {
  const std::string folder = os::folder_of(file.path());
  return {[folder, &options](const std::string& name) {
            return open_input(os::InputFile(folder + name), options, Role::kOnePart);
          },
          [folder] { return os::list_folder(folder.empty() ? "." : folder); }};
}

Ref<TensorFile> open_any_gguf(const Source& source, Role role) {
  Ref<TensorFile> file = open_gguf(source);
  if (role == Role::kOnePart) return file;
  if (!source.file) return with_other_gguf_parts(source, std::move(file), {}, nullptr);
  const std::string& path = source.file->path();
  const Siblings siblings = siblings_of(*source.file, source.options);
  return with_other_gguf_parts(source, std::move(file), path.substr(os::folder_of(path).size()),
                               &siblings);
}

Ref<TensorFile> open_source(const Source& source, Role role) {
  return with_context(
      [&] { return source.label; },
      [&] {
        switch (detect_format(source.text())) {
          case FileFormat::kSafetensors:
            return open_safetensors(source);
          case FileFormat::kNpy:
            return open_npy(source);
          case FileFormat::kZip:
            return open_npz(source);
          case FileFormat::kGguf:
            return open_any_gguf(source, role);
          case FileFormat::kTflite:
            return open_tflite(source);
          case FileFormat::kShardIndex:
            break;
        }
        if (role == Role::kOnePart || !source.file) {
          fail_damaged(
              "this is JSON, not tensors; a shard index can be opened only by its own path");
        }
        return open_shards(source, siblings_of(*source.file, source.options));
      });
}

Ref<TensorFile> open_input(const os::InputFile& file, const OpenOptions& options, Role role) {
  const Ref<Storage> storage =
      options.in_memory ? read_file(file) : map_file(file, 0, -1, options.copy_on_write);
  return open_source({*storage, quote(file.path()), options, &file}, role);
}

}  // namespace

Ref<TensorFile> open_file(const std::string& path, const OpenOptions& options) {
  std::optional<os::InputFile> file = os::InputFile::unless_folder(path);
  if (!file) file.emplace(find_model_file(path));
  return open_input(*file, options, Role::kWholeModel);
}

Ref<TensorFile> open_storage(const Storage& storage, const OpenOptions& options) {
  storage.host_bytes();
  return open_source({storage, "the storage", options}, Role::kWholeModel);
}

}  // namespace tb
