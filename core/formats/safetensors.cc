#include "core/formats/safetensors.h"

#include <bit>
#include <cstring>
#include <tuple>

#include "core/formats/safetensors_header.h"

namespace tb {
namespace {

static_assert(std::endian::native == std::endian::little, "files are used in place");

using Entry = SafetensorsHeader::Entry;

constexpr uint64_t kMaxHeaderBytes = 100'000'000;
constexpr int64_t kLengthBytes = sizeof(uint64_t);

std::string_view header_text(const Storage& storage) {
  if (storage.size() < kLengthBytes) {
    fail_damaged("the file has only ", storage.size(), " bytes, too few for safetensors");
  }
  uint64_t length = 0;
  std::memcpy(&length, storage.data(), sizeof length);
  if (length > kMaxHeaderBytes) {
    fail_damaged("this is not safetensors, or its header of ", length,
                 " bytes is over the limit of ", kMaxHeaderBytes);
  }
  if (static_cast<int64_t>(length) > storage.size() - kLengthBytes) {
    fail_damaged("the file is cut off: its header alone needs ", kLengthBytes + length,
                 " bytes, but it has ", storage.size());
  }
  return {reinterpret_cast<const char*>(storage.data()) + kLengthBytes, length};
}

const ElementType* type_of(const Entry& entry) {
  return find_named_type(&ElementType::safetensors, entry.dtype);
}

class SafetensorsFile final : public TensorFile {
 public:
  SafetensorsFile(const Storage& storage, std::string label, std::string_view json)
      : TensorFile(std::move(label)),
        storage_(share(storage)),
        header_(json),
        data_start_(kLengthBytes + std::ssize(json)) {
    for (const Entry& entry : header_.entries()) {
      check_size(entry);
      names_.add(entry.name);
    }
    for (const auto& [key, value] : header_.metadata()) {
      metadata_keys_.add(key);
      metadata_values_.push_back(value);
    }
    if (const auto name = names_.seal()) fail_damaged("two tensors are named ", quoted(*name));
    if (const auto key = metadata_keys_.seal()) {
      fail_damaged("the metadata has the key ", quoted(*key), " twice");
    }
    check_coverage();
  }

 private:
  void check_size(const Entry& entry) const {
    const auto refuse = [&](auto... pieces) {
      fail_damaged("tensor ", quoted(entry.name), " ", pieces...);
    };
    if (entry.end < entry.begin) refuse("has data_offsets that end before they begin");
    const ElementType* type = type_of(entry);
    if (!type && entry.dtype != "F6_E2M3" && entry.dtype != "F6_E3M2") {
      refuse("has the unknown dtype ", quoted(entry.dtype));
    }
    int64_t bits = type ? type->bits : 6;
    for (const int64_t dim : header_.dims(entry)) {
      if (__builtin_mul_overflow(bits, dim, &bits)) refuse("has a shape whose size overflows");
    }
    if (bits % 8 != 0) refuse("does not fill a whole number of bytes");
    if (bits / 8 != entry.end - entry.begin) {
      refuse("needs ", bits / 8, " bytes for its dtype and shape, but its data_offsets span ",
             entry.end - entry.begin);
    }
  }

  void check_coverage() const {
    std::vector<const Entry*> by_offset;
    by_offset.reserve(header_.entries().size());
    for (const Entry& entry : header_.entries()) by_offset.push_back(&entry);
    const auto range = [](const Entry* entry) { return std::tie(entry->begin, entry->end); };
    if (!std::ranges::is_sorted(by_offset, {}, range)) std::ranges::sort(by_offset, {}, range);

    int64_t end = 0;
    for (const Entry* entry : by_offset) {
      if (entry->begin != end) {
        fail_damaged("tensor ", quoted(entry->name),
                     entry->begin < end ? " overlaps another" : " follows a gap", ": it begins at ",
                     entry->begin, ", not ", end);
      }
      end = entry->end;
    }
    const uint64_t expected = static_cast<uint64_t>(data_start_) + end;
    const auto actual = static_cast<uint64_t>(storage_->size());
    if (expected != actual) {
      fail_damaged(actual < expected ? "the file is cut off" : "the file has bytes left over",
                   ": its header describes ", expected, " bytes, but it has ", actual);
    }
  }

  Ref<Tensor> load(size_t index) const override {
    const Entry& entry = header_.entries()[index];
    const ElementType* type = type_of(entry);
    if (!type) fail(TB_CODE_UNIMPLEMENTED, "tensorbuf has no type for ", entry.dtype);
    if (entry.rank > TB_MAX_RANK) {
      fail(TB_CODE_UNIMPLEMENTED, "rank ", entry.rank, " is over the limit of ", int{TB_MAX_RANK});
    }
    return Tensor::over(storage_->slice(data_start_ + entry.begin, entry.end - entry.begin),
                        {{type, header_.dims(entry)}, 0, entry.name});
  }

  Ref<Storage> storage_;
  SafetensorsHeader header_;
  int64_t data_start_;
};

}  // namespace

Ref<TensorFile> open_safetensors(const Storage& storage, std::string label) {
  const std::string_view json = header_text(storage);
  return Ref<TensorFile>(new SafetensorsFile(storage, std::move(label), json));
}

}  // namespace tb
