#include "core/formats/safetensors/format.h"

#include <algorithm>
#include <tuple>

#include "core/formats/common/byte_reader.h"
#include "core/formats/safetensors/header.h"

namespace tb {
namespace {

using Entry = SafetensorsHeader::Entry;

constexpr int64_t kLengthBytes = sizeof(uint64_t);

const ElementType* type_of(const Entry& entry) {
  return find_named_type(&ElementType::safetensors, entry.dtype);
}

class SafetensorsFile final : public TensorFile {
 public:
  SafetensorsFile(const Source& source, std::string_view json)
      : TensorFile(source),
        storage_(share(source.storage)),
        header_(json, source.options),
        data_start_(kLengthBytes + std::ssize(json)) {
    reserve_names(header_.entries().size());
    const ElementType* type = nullptr;  // neighbours mostly share one
    for (const Entry& entry : header_.entries()) {
      if (!type || type->safetensors != entry.dtype) type = type_of(entry);
      check_size(entry, type);
      add_name(entry.name);
    }
    for (const auto& [key, value] : header_.metadata()) add_metadata(key, {value});
    seal(Names::kUniqueUtf8);
    check_coverage(source);
    note_padding(json.size() - json.find_last_not_of('\0') - 1, "of NULs after the header");
  }

 private:
  void check_size(const Entry& entry, const ElementType* type) const {
    const auto refuse = [&](const auto&... pieces) {
      fail_damaged("tensor ", quote(entry.name), " ", pieces...);
    };
    if (entry.end < entry.begin) refuse("has data_offsets that end before they begin");
    if (!type && entry.dtype != "F6_E2M3" && entry.dtype != "F6_E3M2") {
      refuse("has the unknown dtype ", quote(entry.dtype));
    }
    const Ints dims = header_.dims(entry);
    int64_t bits = type ? type->bits : 6;
    if (std::ranges::find(dims, 0) != dims.end()) bits = 0;  // however large the dims before it
    for (const int64_t dim : dims) {
      if (__builtin_mul_overflow(bits, dim, &bits)) refuse("has a shape whose size overflows");
    }
    if (bits % 8 != 0) refuse("does not fill a whole number of bytes");
    if (bits / 8 != entry.end - entry.begin) {
      refuse("needs ", bits / 8, " bytes for its dtype and shape, but its data_offsets span ",
             entry.end - entry.begin);
    }
  }

  void check_coverage(const Source& source) {
    std::vector<const Entry*> by_offset;
    by_offset.reserve(header_.entries().size());
    for (const Entry& entry : header_.entries()) by_offset.push_back(&entry);
    const auto range = [](const Entry* entry) { return std::tie(entry->begin, entry->end); };
    if (!std::ranges::is_sorted(by_offset, {}, range)) std::ranges::sort(by_offset, {}, range);

    int64_t end = 0, gaps = 0;
    for (const Entry* entry : by_offset) {
      if (entry->begin != end && !is_padding(source, end, entry->begin)) {
        fail_damaged("tensor ", quote(entry->name),
                     entry->begin < end ? " overlaps another" : " follows a gap", ": it begins at ",
                     entry->begin, ", not ", end);
      }
      gaps += entry->begin - end;
      end = entry->end;
    }
    const uint64_t expected = static_cast<uint64_t>(data_start_) + end;
    const auto actual = static_cast<uint64_t>(storage_->size());
    if (actual < expected) fail_cut_off(expected, actual);
    note_padding(gaps, "between tensors");
    note_padding(actual - expected, "after the last tensor");
  }

  // Whether a gap in the data is only zeros that align what follows, and so is no lost tensor.
  bool is_padding(const Source& source, int64_t begin, int64_t end) const {
    constexpr int64_t kMaxAlignment = 65536;
    if (end < begin || end > storage_->size() - data_start_) return false;
    const auto aligns = [&](int64_t position) {
      const int64_t alignment = std::min(position & -position, kMaxAlignment);
      return alignment >= 4 && end - begin < alignment;
    };
    return (aligns(end) || aligns(data_start_ + end)) &&
           fetched(source.image, source.text().substr(data_start_ + begin, end - begin))
                   .find_first_not_of('\0') == std::string_view::npos;
  }

  StoredTensor locate(size_t index) const override {
    const Entry& entry = header_.entries()[index];
    const ElementType* type = type_of(entry);
    if (!type) fail(TB_CODE_UNIMPLEMENTED, "tensorbuf has no type for ", entry.dtype);
    return {type, header_.dims(entry), storage_.get(), data_start_ + entry.begin};
  }

  Ref<Storage> storage_;
  SafetensorsHeader header_;
  int64_t data_start_;
};

}  // namespace

Ref<TensorFile> open_safetensors(const Source& source) {
  ByteReader reader = source.reader();
  const auto length = reader.number<uint64_t>();
  source.options.check_header_bytes(length);
  return Ref<TensorFile>(new SafetensorsFile(source, reader.take(length)));
}

}  // namespace tb
