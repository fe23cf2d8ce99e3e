#define ZLIB_CONST
#include <zlib.h>

#include <optional>
#include <vector>

#include "core/formats/common/crc32.h"
#include "core/formats/npy/format.h"
#include "core/formats/npy/header.h"
#include "core/formats/npz/format.h"
#include "core/formats/zip/archive.h"

namespace tb {
namespace {

constexpr std::string_view kSuffix = ".npy";

class Deflater {
 public:
  Deflater() {
    constexpr int kDefaultMemoryLevel = 8;
    if (deflateInit2(&zlib_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, -MAX_WBITS, kDefaultMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Deflater(const Deflater&) = delete;
  Deflater& operator=(const Deflater&) = delete;
  ~Deflater() { deflateEnd(&zlib_); }

  // Passes what comes out to `emit`. After the last bytes of a stream, the next one begins.
  template <class Emit>
  void add(std::span<const std::byte> bytes, bool is_last, Emit emit) {
    zlib_.next_in = reinterpret_cast<const Bytef*>(bytes.data());
    zlib_.avail_in = static_cast<uInt>(bytes.size());
    do {
      zlib_.next_out = reinterpret_cast<Bytef*>(piece_.data());
      zlib_.avail_out = static_cast<uInt>(piece_.size());
      deflate(&zlib_, is_last ? Z_FINISH : Z_NO_FLUSH);
      emit(std::span(piece_).first(piece_.size() - zlib_.avail_out));
    } while (zlib_.avail_out == 0);
    if (is_last) restart();
  }

  void restart() { deflateReset(&zlib_); }

 private:
  std::vector<std::byte> piece_ = std::vector<std::byte>(size_t{1} << 17);
  z_stream zlib_{};
};

class NpzEncoder final : public Encoder {
 public:
  NpzEncoder(Output& output, bool compress) : output_(output) {
    if (compress) deflater_.emplace();
  }

  bool holds(const ElementType& type) const override { return is_npy_type(type); }
  bool needs_steady_bytes() const override { return true; }

  void check_tensor(const Contents& /*contents*/, std::string_view name,
                    const Layout& layout) const override {
    if (name.size() > UINT16_MAX - kSuffix.size()) {
      fail_argument("the name's ", name.size(), " bytes are too many for a zip archive");
    }
    check_npy_type(*layout.type);
  }

  void begin_tensor(const std::string& name, const DeclaredTensor& tensor) override {
    name_ = concat(name, kSuffix);
    member_ = {.name = name_,
               .method = deflater_ ? zip::kDeflated : zip::kStored,
               .header_offset = static_cast<uint64_t>(end_)};
    end_ += std::ssize(zip::member_header(member_));  // written once the sizes are known
    const std::string header = encode_npy_header(tensor.layout(), tensor.string_width);
    append(std::as_bytes(std::span(header)));
  }

  void append(std::span<const std::byte> bytes) override {
    member_.size += bytes.size();
    member_.crc = zip::crc32_of(member_.crc, bytes);
    if (!deflater_) return store(bytes);
    deflater_->add(bytes, false, [&](auto piece) { store(piece); });
  }

  void end_tensor() override {
    if (deflater_) deflater_->add({}, true, [&](auto piece) { store(piece); });
    output_.write_at(static_cast<int64_t>(member_.header_offset), zip::member_header(member_));
    directory_ += zip::directory_entry(member_);
    ++count_;
  }

  void abandon_tensor() override {
    if (deflater_) deflater_->restart();
    output_.truncate(end_ = static_cast<int64_t>(member_.header_offset));
  }

  void finish() override {
    directory_ += zip::directory_end(count_, end_, directory_.size());
    output_.write_at(end_, directory_);
  }

 private:
  void store(std::span<const std::byte> bytes) {
    output_.write_at(end_, bytes);
    end_ += std::ssize(bytes);
    member_.compressed_size += bytes.size();
  }

  Output& output_;
  std::optional<Deflater> deflater_;
  std::string name_;
  zip::Member member_;
  std::string directory_;
  uint64_t count_ = 0;
  int64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_npz_encoder(Output& output, bool compress) {
  return std::make_unique<NpzEncoder>(output, compress);
}

}  // namespace tb
