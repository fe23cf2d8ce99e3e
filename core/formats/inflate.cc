#include "core/formats/inflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <new>

#include "core/formats/byte_reader.h"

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

}  // namespace

size_t inflate_start(std::string_view stream, std::span<char> out) {
  return Inflater(stream).read(std::as_writable_bytes(out));
}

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

}  // namespace tb
