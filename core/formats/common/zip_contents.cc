#include "core/formats/common/zip_contents.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <new>
#include <optional>
#include <vector>

#include "core/formats/common/byte_reader.h"

namespace tb::zip {
namespace {

// Small enough that the checksum reads from the cache.
constexpr int64_t kCheckedPieceBytes = int64_t{1} << 18;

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
    input_.resize(std::min(contents.stored_size, kCheckedPieceBytes));
  }

  uint32_t crc() const { return static_cast<uint32_t>(crc_); }

  // These two stop where the member ends, and return how far they got.

  int64_t read(std::span<std::byte> out) {
    int64_t done = 0;
    while (done < std::ssize(out) && !has_ended()) {
      const auto piece = out.subspan(done, std::min(std::ssize(out) - done, kCheckedPieceBytes));
      const size_t filled = inflater_ ? inflate_into(*inflater_, piece) : take(piece).size();
      crc_ = crc32_z(crc_, reinterpret_cast<const Bytef*>(piece.data()), filled);
      done += static_cast<int64_t>(filled);
    }
    return done;
  }

  int64_t skip(int64_t count) {
    std::vector<std::byte> scratch(std::min(count, kCheckedPieceBytes));
    int64_t done = 0;
    while (done < count && !has_ended()) {
      done += read(std::span(scratch).first(std::min(count - done, std::ssize(scratch))));
    }
    return done;
  }

 private:
  bool has_ended() const { return inflater_ ? inflater_->has_ended() : next_ == end_; }

  // The next of the bytes as they are stored.
  std::span<std::byte> take(std::span<std::byte> room) {
    room = room.first(std::min(std::ssize(room), end_ - next_));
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
  uLong crc_ = 0;
};

}  // namespace

size_t inflate_start(std::string_view stream, std::span<char> out) {
  Inflater inflater;
  inflater.offer(std::as_bytes(std::span(stream)));
  return inflater.fill(std::as_writable_bytes(out));
}

void read_checked(const FileBytes& file, const Contents& contents, std::span<std::byte> out) {
  MemberReader member(file, contents);
  int64_t size = member.skip(contents.header_size);
  size += member.read(out);
  size += member.skip(contents.size - size + 1);
  if (size != contents.size) {
    fail_damaged("its compressed data does not inflate to the ", contents.size,
                 " bytes that the archive claims");
  }
  if (member.crc() != contents.crc) fail_damaged("its data does not match the archive's checksum");
}

}  // namespace tb::zip
