// Reading a FlatBuffer with no generated code. FlatBuffers' verifier checks each field as it is
// read, and an error names the field.
#pragma once

#include <flatbuffers/table.h>
#include <flatbuffers/verifier.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/formats/common/file_image.h"

namespace tb {

// A fault in the buffer's structure, as opposed to one in what its fields say.
class FlatBufferError : public Error {
 public:
  using Error::Error;
};

class FlatTable;

class FlatBuffer {
 public:
  // Other bytes may follow the buffer.
  FlatBuffer(std::string_view bytes, FileImage* image);

  FlatTable root();

  // Any number of fields may lead to one table or vector, so a small buffer can unfold into a huge
  // one. Whatever copies or walks some bytes counts them here, which throws once they are out of
  // proportion to the buffer.
  void charge(uint64_t bytes);

 private:
  friend class FlatTable;

  FlatTable table_from(const uint8_t* offset, const char* name);
  // As much of that as lies in the buffer.
  void fetch(int64_t position, size_t length) const;

  std::string_view bytes_;
  FileImage* image_;
  const uint8_t* start_;
  uint64_t allowance_;
  flatbuffers::Verifier verifier_;
};

// A field that is absent reads as zero or empty, and so does every field of an absent table.
class FlatTable {
 public:
  struct Field {
    int id;
    const char* name;

    flatbuffers::voffset_t slot() const { return static_cast<flatbuffers::voffset_t>(4 + 2 * id); }
  };

  explicit operator bool() const { return table_ != nullptr; }

  template <class Number>
  Number number(Field field) const {
    if (!table_) return 0;
    fetch(field);
    check(table_->VerifyField<Number>(buffer_->verifier_, field.slot(), sizeof(Number)),
          field.name);
    return table_->GetField<Number>(field.slot(), 0);
  }

  // A vector's bytes, in place and not charged for. Their address is null if it is absent.
  std::string_view vector(Field field, size_t item_size) const;

  // The same, but not fetched.
  std::string_view place_of_vector(Field field, size_t item_size) const;

  // These are charged for.
  std::string_view text(Field field) const;
  std::vector<int32_t> ints(Field field) const;
  FlatTable table(Field field) const;
  std::vector<FlatTable> tables(Field field) const;

 private:
  friend class FlatBuffer;

  FlatTable(FlatBuffer* buffer, const flatbuffers::Table* table) : buffer_(buffer), table_(table) {}

  void fetch(Field field) const;
  static void check(bool is_valid, const char* name);

  FlatBuffer* buffer_;
  const flatbuffers::Table* table_;
};

}  // namespace tb
