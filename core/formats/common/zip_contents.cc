#include "core/formats/common/zip_contents.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <climits>
#include <new>
#include <optional>
#include <vector>

#include "core/formats/common/byte_reader.h"
#include "core/formats/common/crc32.h"

namespace tb::zip {
namespace {

// Small enough that the checksum reads from the cache.
constexpr int64_t kInflatedPieceBytes = int64_t{1} << 18;
// Large enough for several threads, and for a request over a network.
constexpr int64_t kStoredPieceBytes = int64_t{16} << 20;

class Inflater {
 public:
  Inflater() {
    if (inflateInit2(&zlib_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&zlib_); }

  bool needs_input() const { return zlib_.avail_in == 0; }
  bool has_ended() const { return has_ended_; }

  void offer(std::span<const std::byte> input) {
    zlib_.next_in = reinterpret_cast<const Bytef*>(input.data());
    zlib_.avail_in = static_cast<uInt>(std::min<size_t>(input.size(), UINT_MAX));
  }

  // Returns how much of `out`, which is under 4 GiB, the input so far has filled.
  size_t fill(std::span<std::byte> out) {
    zlib_.next_out = reinterpret_cast<Bytef*>(out.data());
    zlib_.avail_out = static_cast<uInt>(out.size());
    const int result = inflate(&zlib_, Z_NO_FLUSH);
    if (result == Z_MEM_ERROR) throw std::bad_alloc();
    if (result == Z_DATA_ERROR) fail_damaged("its compressed data is damaged: ", zlib_.msg);
    has_ended_ = result != Z_OK;
    return out.size() - zlib_.avail_out;
  }

 private:
  z_stream zlib_{};
  bool has_ended_ = false;
};

// A member's bytes in order, inflated if they need it.
class MemberReader {
 public:
  MemberReader(const FileBytes& file, const Contents& contents)
      : file_(file), next_(contents.offset), end_(next_ + contents.stored_size) {
    if (!contents.is_deflated) return;
    inflater_.emplace();
    input_.resize(std::min(contents.stored_size, piece_bytes()));
  }

  uint32_t crc() const { return crc_; }

  // These two stop where the member ends, and return how far they got.

  int64_t read(std::span<std::byte> out) {
    int64_t done = 0;
    while (done < std::ssize(out) && !has_ended()) {
      const auto piece = out.subspan(done, std::min(std::ssize(out) - done, piece_bytes()));
      const size_t filled = inflater_ ? inflate_into(*inflater_, piece) : take(piece).size();
      crc_ = crc32_of(crc_, piece.first(filled));
      done += static_cast<int64_t>(filled);
    }
    return done;
  }

  int64_t skip(int64_t count) {
    std::vector<std::byte> scratch(std::min(count, kInflatedPieceBytes));
    int64_t done = 0;
    while (done < count && !has_ended()) {
      done += read(std::span(scratch).first(std::min<int64_t>(count - done, std::ssize(scratch))));
    }
    return done;
  }

 private:
  int64_t piece_bytes() const {
    return inflater_ && !file_.is_far() ? kInflatedPieceBytes : kStoredPieceBytes;
  }
  bool has_ended() const { return inflater_ ? inflater_->has_ended() : next_ == end_; }

  // The next of the bytes as they are stored.
  std::span<std::byte> take(std::span<std::byte> room) {
    room = room.first(std::min<int64_t>(std::ssize(room), end_ - next_));
    file_.read(next_, room);
    next_ += std::ssize(room);
    return room;
  }

  size_t inflate_into(Inflater& inflater, std::span<std::byte> piece) {
    os::check_interrupt();
    if (inflater.needs_input()) inflater.offer(take(input_));
    return inflater.fill(piece);
  }

  const FileBytes& file_;
  int64_t next_, end_;
  std::optional<Inflater> inflater_;
  std::vector<std::byte> input_;
  uint32_t crc_ = 0;
};

void check_crc(uint32_t crc, const Contents& contents) {
  if (contents.crc && crc != *contents.crc)
    fail_damaged("its data does not match the archive's checksum");
}

}  // namespace

Contents located(const FileBytes& file, Contents contents) {
  if (std::exchange(contents.is_located, true)) return contents;
  std::array<char, 30> header{};
  const auto check_end = [&](int64_t end) {
    if (end > file.size()) fail_cut_off(end, file.size());
  };
  check_end(contents.offset + std::ssize(header));
  file.read(contents.offset, std::as_writable_bytes(std::span(header)));
  ByteReader reader({header.data(), header.size()});
  if (!reader.take(26).starts_with("PK\3\4"))
    fail_damaged("its zip header is not where the zip archive says");
  contents.offset += std::ssize(header) + reader.number<uint16_t>();  // and its name
  contents.offset += reader.number<uint16_t>();                       // its extra fields
  check_end(contents.offset + contents.stored_size);
  return contents;
}

size_t inflate_start(std::string_view stream, std::span<char> out) {
  Inflater inflater;
  inflater.offer(std::as_bytes(std::span(stream)));
  return inflater.fill(std::as_writable_bytes(out));
}

void read_checked(const FileBytes& file, const Contents& contents, std::span<std::byte> out) {
  if (file.data() && out.empty() && !contents.is_deflated) {
    uint32_t crc = 0;
    for (int64_t done = 0; contents.crc && done < contents.size; done += kStoredPieceBytes) {
      os::check_interrupt();
      const std::span piece(file.data() + contents.offset + done,
                            std::min(kStoredPieceBytes, contents.size - done));
      crc = crc32_of(crc, piece);
      file.storage().done_with(piece);
    }
    return check_crc(crc, contents);
  }
  MemberReader member(file, located(file, contents));
  int64_t size = member.skip(contents.header_size);
  size += member.read(out);
  size += member.skip(contents.size - size + 1);
  if (size != contents.size) {
    fail_damaged("its compressed data does not inflate to the ", contents.size,
                 " bytes that the archive claims");
  }
  check_crc(member.crc(), contents);
}

}  // namespace tb::zip
