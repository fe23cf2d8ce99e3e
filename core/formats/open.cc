#include "core/formats/open.h"

#include "core/formats/detect.h"
#include "core/formats/gguf.h"
#include "core/formats/model_folder.h"
#include "core/formats/npy.h"
#include "core/formats/npz.h"
#include "core/formats/safetensors.h"
#include "core/formats/shards.h"
#include "core/formats/tflite.h"
#include "core/memory/file_storage.h"
#include "core/os/folder.h"

namespace tb {
namespace {

// `open_shard` is empty where an index cannot be followed.
Ref<TensorFile> open_source(const Source& source, const OpenShard& open_shard) {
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
            return open_gguf(source);
          case FileFormat::kTflite:
            return open_tflite(source);
          case FileFormat::kShardIndex:
            break;
        }
        if (!open_shard) {
          fail_damaged(
              "this is JSON, not tensors; a shard index can be opened only by its own path");
        }
        return open_shards(source, open_shard);
      });
}

Ref<TensorFile> open_input(const os::InputFile& file, const OpenOptions& options,
                           const OpenShard& open_shard) {
  const Ref<Storage> storage =
      options.in_memory ? read_file(file) : map_file(file, 0, -1, options.copy_on_write);
  return open_source({*storage, quote(file.path()), options}, open_shard);
}

}  // namespace

Ref<TensorFile> open_file(const std::string& path, const OpenOptions& options) {
  std::optional<os::InputFile> file = os::InputFile::unless_folder(path);
  if (!file) file.emplace(find_model_file(path));
  // Beside the index as it was named, not as it resolves: Hugging Face's cache links every file of
  // a snapshot into one folder of blobs.
  return open_input(*file, options, [&](const std::string& shard) {
    return open_input(os::InputFile(os::folder_of(file->path()) + shard), options, {});
  });
}

Ref<TensorFile> open_storage(const Storage& storage, const OpenOptions& options) {
  storage.host_bytes();
  return open_source({storage, "the storage", options}, {});
}

}  // namespace tb
