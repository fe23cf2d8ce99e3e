#include "core/formats/open.h"

#include "core/formats/detach.h"
#include "core/formats/guess.h"
#include "core/formats/model_folder.h"
#include "core/formats/shards/reader.h"
#include "core/formats/table.h"
#include "core/memory/file_storage.h"
#include "tensorbuf/format.h"

namespace tb {
namespace {

Ref<TensorFile> open_contents(Source source) {
  constexpr size_t kTellingBytes = 8192;
  source.reader().peek(kTellingBytes);
  const Format* format = format_of_signature(source);
  const bool is_index = !format && guess_contents(source.text()) == Guess::kShardIndex;
  source.format = format ? format->id : TB_FORMAT_SAFETENSORS;
  return is_index ? open_shards(source) : find_format(source.format)->open(source);
}

Ref<TensorFile> open_source(const Source& source) {
  return with_context([&] { return source.label; },
                      [&] {
                        Ref<TensorFile> file = open_contents(source);
                        if (!source.image) return file;
                        source.image->throw_if_a_fetch_failed();
                        return source.options.in_memory ? detach_to_memory(*file, source)
                                                        : detach_to_reader(*file, source);
                      });
}

Ref<TensorFile> open_input(const os::InputFile& file, const OpenOptions& options, bool is_part) {
  const Siblings siblings(file.path(), options,
                          [](const os::InputFile& part, const OpenOptions& same) {
                            return open_input(part, same, /*is_part=*/true);
                          });
  const std::string label = quote(file.path());
  if (!options.in_memory) {
    return open_source(
        {*map_file(file, 0, -1, options.copy_on_write), label, options, &file, &siblings, is_part});
  }
  const Ref reader(new DiskReader(file));
  FileImage image(*reader);
  return open_source({image.storage(), label, options, &file, &siblings, is_part, &image});
}

}  // namespace

Ref<TensorFile> open_file(const std::string& path, const OpenOptions& options) {
  std::optional<os::InputFile> file = os::InputFile::unless_folder(path);
  if (!file) file.emplace(find_model_file(path));
  return open_input(*file, options, /*is_part=*/false);
}

Ref<TensorFile> open_reader(const RangeReader& reader, const std::string& label,
                            const OpenOptions& options) {
  FileImage image(reader);
  return open_source(
      {.storage = image.storage(), .label = label, .options = options, .image = &image});
}

Ref<TensorFile> open_storage(const Storage& storage, const OpenOptions& options) {
  storage.host_bytes();
  return open_source({storage, "the storage", options});
}

}  // namespace tb
