#include "core/formats/common/stored_tensor.h"

#include <algorithm>
#include <cstring>

#include "core/formats/common/byte_reader.h"
#include "core/formats/common/padded_strings.h"
#include "core/formats/common/tflite_strings.h"
#include "core/tensor/string_tensor.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

template <class Word, class Swap>
void swap_words(std::span<std::byte> bytes, Swap swap) {
  for (size_t at = 0; at < bytes.size(); at += sizeof(Word)) {
    Word word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    word = swap(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  }
}

void swap_byte_order(std::span<std::byte> bytes, const ElementType& type) {
  const int32_t bits = type.is_string()                               ? 32
                       : type.family == ElementType::Family::kComplex ? type.bits / 2
                                                                      : type.bits;
  if (bits == 16) swap_words<uint16_t>(bytes, [](auto word) { return __builtin_bswap16(word); });
  if (bits == 32) swap_words<uint32_t>(bytes, [](auto word) { return __builtin_bswap32(word); });
  if (bits == 64) swap_words<uint64_t>(bytes, [](auto word) { return __builtin_bswap64(word); });
}

void read_elements(const StoredTensor& stored, std::span<std::byte> out) {
  const FileBytes bytes(*stored.file, stored.on_disk);
  try {
    // A checksum that matches is proof enough, even if the file has been touched or appended to.
    if (stored.member) return zip::read_checked(bytes, *stored.member, out);
    bytes.read(stored.offset, out);
  } catch (const Error&) {
    if (stored.on_disk) stored.on_disk->check_unchanged();
    throw;
  }
  if (stored.on_disk) stored.on_disk->check_unchanged();
}

// The elements' bytes, inflated and little-endian.
Ref<Storage> elements_of(const StoredTensor& stored) {
  const Storage& file = *stored.file;
  const int64_t size = stored.size ? *stored.size : measure({stored.type, stored.dims}).byte_size;
  if (!stored.on_disk && !stored.is_deflated() && !stored.big_endian) {
    if (stored.member && !*stored.is_past_verifying) {
      if (stored.verifies) zip::read_checked(FileBytes(file, nullptr), *stored.member, {});
      if (stored.verifies || !file.is_read_only()) *stored.is_past_verifying = true;
    }
    return file.slice(stored.offset, size);
  }

  Ref<Storage> copy = allocate_storage(Thread::current(), size, {.read_only = file.is_read_only()});
  read_elements(stored, copy->host_bytes());
  if (stored.big_endian) swap_byte_order(copy->host_bytes(), *stored.type);
  return copy;
}

Ref<Tensor> load_strings(const StoredTensor& stored, std::string_view name) {
  const Ref<Storage> elements = elements_of(stored);
  const std::string_view bytes(reinterpret_cast<const char*>(elements->data()), elements->size());
  std::vector<int64_t> dims(stored.dims.begin(), stored.dims.end());
  const bool is_column_major = !stored.strides.empty();
  if (is_column_major) std::ranges::reverse(dims);
  const bool has_offsets = stored.encoding == Encoding::kTfliteStrings;
  // This checks the count against the bytes, before anything is allocated for it.
  std::vector<std::string_view> strings;
  if (has_offsets) strings = split_tflite_strings(bytes, measure({stored.type, dims}).count);
  Ref<Tensor> tensor = allocate_strings({{stored.type, dims}, 0, name, false, stored.attributes},
                                        stored.string_capacity());
  if (has_offsets) {
    write_strings(*tensor, strings);
  } else {
    unpad_strings(*tensor, bytes, stored.encoding == Encoding::kPaddedUtf32);
  }
  if (is_column_major) tensor = transpose(*tensor);
  if (!stored.file->is_read_only()) return tensor;
  share(tensor->storage())->freeze();
  return read_only_view(*tensor);
}

}  // namespace

int64_t stored_size(const Layout& layout) {
  try {
    return measure(layout).byte_size;
  } catch (const Error& error) {
    fail_damaged(error.what());
  }
}

int64_t StoredTensor::string_capacity() const {
  const int64_t bytes = holds_strings() ? size.value_or(0) : 0;
  if (encoding != Encoding::kTfliteStrings) return bytes;
  return std::max<int64_t>(bytes - tflite_strings_start(measure({type, dims}).count), 0);
}

uint64_t StoredTensor::inflated_bytes() const {
  const uint64_t inflated = member ? member->size : 0;
  return holds_strings() ? inflated + measure({type, dims}).byte_size + string_capacity()
                         : inflated;
}

Ref<Tensor> StoredTensor::without_data(std::string_view name) const {
  return Tensor::dataless({{type, dims, strides}, 0, name, false, attributes});
}

Ref<Tensor> StoredTensor::load(std::string_view name) const {
  if (encoding == Encoding::kAbsent) return without_data(name);
  if (holds_strings()) return load_strings(*this, name);
  return Tensor::over(elements_of(*this), {{type, dims, strides}, 0, name, false, attributes});
}

}  // namespace tb
