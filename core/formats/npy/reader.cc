#include "core/formats/npy/format.h"

#include "core/formats/common/listed_file.h"
#include "core/formats/npy/header.h"

namespace tb {

Ref<TensorFile> open_npy(const Source& source) {
  Ref file(new ListedFile(source, ListedFile::Habit::kRead));
  ByteReader reader = source.reader();
  // As in NumPy, other bytes after an array are no error.
  while (reader.peek(kNpyMagic.size()) == kNpyMagic) {
    const std::string name = concat("arr_", file->names().size());
    try {
      const ByteReader array(reader.rest(), source.image);
      reader.expect(NpyHeader::header_size(array, source.options));
      const NpyHeader header(array, source.options);
      reader.skip(header.size);
      const auto offset = static_cast<int64_t>(reader.position());
      reader.skip(header.data_size);
      file->add(name, header.stored_at(source.storage, offset));
    } catch (const Error& problem) {
      if (file->names().size() == 0) throw;
      // Where the next would start is unknown, but those before this one are good.
      file->add_unreadable(name, problem);
      reader.skip(reader.rest().size());
    }
  }
  constexpr size_t kMostPadding = 65536;
  if (reader.rest().size() > kMostPadding ||
      reader.peek(kMostPadding).find_first_not_of(std::string_view(" \r\n\0", 4)) !=
          std::string_view::npos) {
    file->add_other_member("the bytes after the last array");
  } else {
    file->note_padding(reader.rest().size(), "after the last array");
  }
  file->seal();
  return file;
}

}  // namespace tb
