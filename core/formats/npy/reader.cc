#include "core/formats/npy/format.h"

#include "core/formats/common/listed_file.h"
#include "core/formats/npy/header.h"

namespace tb {

Ref<TensorFile> open_npy(const Source& source) {
  Ref file(new ListedFile(source, ListedFile::Habit::kRead));
  ByteReader reader(source.text());
  // As in NumPy, other bytes after an array are no error.
  while (reader.rest().starts_with(kNpyMagic)) {
    const std::string name = concat("arr_", file->names().size());
    try {
      reader.expect(NpyHeader::header_size(reader.rest(), source.options));
      const NpyHeader header(reader.rest(), source.options);
      reader.take(header.size);
      const auto offset = static_cast<int64_t>(reader.position());
      reader.take(header.data_size);
      file->add(name, header.stored_at(source.storage, offset));
    } catch (const Error& problem) {
      if (file->names().size() == 0) throw;
      // Where the next would start is unknown, but those before this one are good.
      file->add_unreadable(name, problem);
      reader.take(reader.rest().size());
    }
  }
  if (reader.rest().find_first_not_of(std::string_view(" \r\n\0", 4)) != std::string_view::npos) {
    file->add_other_member("the bytes after the last array");
  }
  file->seal();
  return file;
}

}  // namespace tb
