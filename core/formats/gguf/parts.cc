#include "core/formats/gguf/parts.h"

#include <charconv>

#include "core/formats/common/part_name.h"

namespace tb {
namespace {

// -1 if there is none.
int64_t metadata_number(const TensorFile& file, std::string_view key) {
  int64_t number = -1;
  if (const std::optional<size_t> index = file.metadata_keys().find(key)) {
    const std::string_view text = file.metadata_value(*index).text;
    std::from_chars(text.data(), text.data() + text.size(), number);
  }
  return number;
}

class SplitGgufFile final : public PartedFile {
 public:
  SplitGgufFile(const Source& source, const Ref<TensorFile>& given, const PartName& name,
                const Siblings& siblings)
      : PartedFile(source) {
    int64_t tensor_count = -1;
    for (int32_t number = 1; number <= name.count; ++number) {
      const TensorFile& part =
          add_part(number == name.number ? given : open_part(name, number, siblings));
      if (number == 1) tensor_count = metadata_number(part, "split.tensors.count");
      if (metadata_number(part, "split.no") != number - 1 ||
          metadata_number(part, "split.count") != name.count ||
          metadata_number(part, "split.tensors.count") != tensor_count) {
        fail_damaged(part.label(), " is not part ", number, " of the same ", name.count,
                     ": its split.no, split.count or split.tensors.count differs");
      }
      for (size_t index = 0; index < part.names().size(); ++index) add_tensor(part, index);
      for (size_t index = 0; index < part.metadata_keys().size(); ++index) {
        const std::string_view key = part.metadata_keys()[index];
        MetadataValue value = part.metadata_value(index);
        if (key.starts_with("split.")) value.subject = MetadataValue::Subject::kPacking;
        add_new_metadata(key, value);
      }
    }
    if (tensor_count >= 0 && static_cast<size_t>(tensor_count) != names().size()) {
      fail_damaged("its parts hold ", names().size(), " tensors, but split.tensors.count is ",
                   tensor_count);
    }
    seal();
  }

 private:
  static Ref<TensorFile> open_part(const PartName& name, int32_t number, const Siblings& siblings) {
    try {
      return siblings.open(name.with_number(number));
    } catch (const Error& error) {
      if (error.code() != TB_CODE_NOT_FOUND) throw;
      fail(TB_CODE_NOT_FOUND, "part ", number, " of ", name.count, ", ",
           quote(name.with_number(number)), ", is missing; ", siblings.describe(".gguf"));
    }
  }
};

}  // namespace

Ref<TensorFile> with_other_gguf_parts(const Source& source, Ref<TensorFile> file) {
  const int64_t count = metadata_number(*file, "split.count");
  if (count <= 1 || source.is_part) return file;
  const Siblings* siblings = source.siblings;
  const std::string name = siblings ? siblings->own_name() : "";
  const int64_t position = metadata_number(*file, "split.no");
  const std::optional<PartName> part = PartName::parse(name);
  if (!siblings || !part || part->count != count || part->number - 1 != position || position < 0 ||
      position >= count) {
    fail(TB_CODE_FAILED_PRECONDITION, "this is only part ", static_cast<uint64_t>(position) + 1,
         " of a GGUF model in ", count,
         "; open it by a path beside the others, with names such as \"model-00001-of-00002.gguf\"");
  }
  return Ref<TensorFile>(new SplitGgufFile(source, file, *part, *siblings));
}

}  // namespace tb
