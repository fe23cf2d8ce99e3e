#include "core/formats/stored_tensor.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "core/formats/byte_reader.h"
#include "core/formats/padded_strings.h"
#include "core/formats/tflite_strings.h"
#include "core/tensor/string_tensor.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

class Inflater {
 public:
  explicit Inflater(std::string_view stream) : rest_(stream) {
    if (inflateInit2(&zlib_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&zlib_); }

  uint32_t crc() const { return static_cast<uint32_t>(crc_); }

  // Fills `out` unless the stream ends first. In pieces, so that the checksum reads from the cache.
  size_t read(std::span<std::byte> out) {
    constexpr size_t kPiece = size_t{1} << 17;
    size_t done = 0;
    for (int result = Z_OK; result == Z_OK && done < out.size();) {
      const auto piece = out.subspan(done, std::min(kPiece, out.size() - done));
      const size_t offered = std::min<size_t>(rest_.size(), UINT_MAX);
      zlib_.next_in = reinterpret_cast<const Bytef*>(rest_.data());
      zlib_.avail_in = static_cast<uInt>(offered);
      zlib_.next_out = reinterpret_cast<Bytef*>(piece.data());
      zlib_.avail_out = static_cast<uInt>(piece.size());
      result = inflate(&zlib_, Z_NO_FLUSH);
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      if (result == Z_DATA_ERROR) fail_damaged("its compressed data is damaged: ", zlib_.msg);
      const size_t filled = piece.size() - zlib_.avail_out;
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(piece.data()), filled);
      rest_.remove_prefix(offered - zlib_.avail_in);
      done += filled;
    }
    return done;
  }

  size_t skip(size_t count) {
    std::array<std::byte, 4096> scratch;
    size_t done = 0;
    while (const size_t filled =
               read(std::span(scratch).first(std::min(scratch.size(), count - done)))) {
      done += filled;
    }
    return done;
  }

 private:
  z_stream zlib_{};
  std::string_view rest_;
  uLong crc_ = 0;
};

void inflate_elements(const std::byte* stream, const Deflated& deflated, std::span<std::byte> out) {
  Inflater inflater(
      {reinterpret_cast<const char*>(stream), static_cast<size_t>(deflated.compressed_size)});
  size_t size = inflater.skip(deflated.header_size);
  size += inflater.read(out);
  size += inflater.skip(deflated.inflated_size - size + 1);
  if (size != static_cast<size_t>(deflated.inflated_size)) {
    fail_damaged("its compressed data does not inflate to the ", deflated.inflated_size,
                 " bytes that the archive claims");
  }
  if (inflater.crc() != deflated.crc)
    fail_damaged("its data does not match the archive's checksum");
}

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

AxisList strides_of(const StoredTensor& stored) {
  AxisList strides;
  if (!stored.column_major) return strides;
  int64_t stride = 1;
  for (const int64_t dim : stored.dims) {
    strides.push_back(stride);
    stride *= dim;
  }
  return strides;
}

// The elements' bytes, inflated and little-endian.
Ref<Storage> elements_of(const StoredTensor& stored) {
  const Storage& file = *stored.file;
  const int64_t size = stored.size ? *stored.size : measure({stored.type, stored.dims}).byte_size;
  if (!stored.deflated && !stored.big_endian) return file.slice(stored.offset, size);
  Ref<Storage> copy = allocate_storage(Thread::current(), size, {.read_only = file.is_read_only()});
  if (stored.deflated) {
    inflate_elements(file.data() + stored.offset, *stored.deflated, copy->host_bytes());
  } else {
    std::memcpy(copy->data(), file.data() + stored.offset, size);
  }
  if (stored.big_endian) swap_byte_order(copy->host_bytes(), *stored.type);
  return copy;
}

Ref<Tensor> load_strings(const StoredTensor& stored, std::string_view name) {
  const Ref<Storage> elements = elements_of(stored);
  std::string_view bytes(reinterpret_cast<const char*>(elements->data()), elements->size());
  const int64_t count = measure({stored.type, stored.dims}).count;
  std::string transcoded;
  if (stored.encoding == Encoding::kPaddedUtf32) bytes = transcoded = padded_utf8(bytes, count);
  const std::vector<std::string_view> strings = stored.encoding == Encoding::kTfliteStrings
                                                    ? split_tflite_strings(bytes, count)
                                                    : split_padded_strings(bytes, count);

  std::vector<int64_t> dims(stored.dims.begin(), stored.dims.end());
  if (stored.column_major) std::ranges::reverse(dims);
  Ref<Tensor> tensor = allocate_strings({{stored.type, dims}, 0, name, false, stored.attributes},
                                        stored.string_capacity());
  write_strings(*tensor, strings);
  if (stored.column_major) tensor = transpose(*tensor);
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

size_t inflate_start(std::string_view stream, std::span<char> out) {
  return Inflater(stream).read(std::as_writable_bytes(out));
}

int64_t StoredTensor::string_capacity() const {
  const int64_t bytes = holds_strings() ? size.value_or(0) : 0;
  if (encoding != Encoding::kTfliteStrings) return bytes;
  return std::max<int64_t>(bytes - tflite_strings_start(measure({type, dims}).count), 0);
}

Ref<Tensor> StoredTensor::without_data(std::string_view name) const {
  return Tensor::dataless({{type, dims, strides_of(*this)}, 0, name, false, attributes});
}

Ref<Tensor> StoredTensor::load(std::string_view name) const {
  if (encoding == Encoding::kAbsent) return without_data(name);
  if (holds_strings()) return load_strings(*this, name);
  return Tensor::over(elements_of(*this),
                      {{type, dims, strides_of(*this)}, 0, name, false, attributes});
}

}  // namespace tb
