#include <cxxabi.h>
#include <minizip/zip.h>

#include <algorithm>
#include <exception>

#include "core/formats/encoder.h"
#include "core/formats/npy_header.h"
#include "core/formats/zip_io.h"

namespace tb {
namespace {

constexpr std::string_view kSuffix = ".npy";

// minizip's file. It gathers minizip's many tiny writes, and keeps an exception from crossing C.
class ZipOutput {
 public:
  explicit ZipOutput(Output& output) : output_(&output) {}

  uint64_t position = 0;
  uint64_t size() const { return size_; }

  TB_CATCHES_THREAD_EXIT size_t transfer(void* bytes, size_t length) {
    constexpr size_t kMaxPending = size_t{1} << 18;
    if (!output_) return 0;
    try {
      if (position < pending_start_ || position > pending_start_ + pending_.size() ||
          pending_.size() >= kMaxPending) {
        flush();
      }
      pending_.replace(position - pending_start_, length, static_cast<const char*>(bytes), length);
      size_ = std::max(size_, position + length);
      return length;
    } catch (abi::__forced_unwind&) {
      throw;
    } catch (...) {
      failure_ = std::current_exception();
      discard();
      return 0;
    }
  }

  void flush() {
    output_->write_at(static_cast<int64_t>(pending_start_), pending_);
    pending_.clear();
    pending_start_ = position;
  }

  // Fails all later writes.
  void discard() { output_ = nullptr; }

  void check(int result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (result != ZIP_OK) fail(TB_CODE_RESOURCE_EXHAUSTED, "minizip failed with code ", result);
  }

 private:
  Output* output_;
  uint64_t size_ = 0;
  std::string pending_;
  uint64_t pending_start_ = 0;
  std::exception_ptr failure_;
};

// An extra field that readers skip, and that moves a member's data to a multiple of 64.
std::string alignment_field(uint64_t header_start, size_t name_length) {
  constexpr size_t kLocalHeaderWithZip64 = 50;
  std::string field("\x35\xD9\0\0\x40\0", 6);  // Android's id, the length, the alignment
  field.append(-(header_start + kLocalHeaderWithZip64 + name_length + field.size()) % kMinAlignment,
               '\0');
  field[2] = static_cast<char>(field.size() - 4);
  return field;
}

class NpzEncoder final : public Encoder {
 public:
  NpzEncoder(Output& output, bool compress) : output_(output), compress_(compress) {
    zlib_filefunc64_def functions = zip_functions(output_);
    zip_ = zipOpen2_64("", APPEND_STATUS_CREATE, nullptr, &functions);
    if (!zip_) throw std::bad_alloc();
  }
  NpzEncoder(const NpzEncoder&) = delete;
  NpzEncoder& operator=(const NpzEncoder&) = delete;
  ~NpzEncoder() override {
    output_.discard();
    if (zip_) zipClose(zip_, nullptr);
  }

  void check_tensor(const Contents& /*contents*/, std::string_view name,
                    const Layout& layout) const override {
    if (name.size() > UINT16_MAX - kSuffix.size()) {
      fail_argument("the name's ", name.size(), " bytes are too many for a zip archive");
    }
    check_npy_type(*layout.type);
  }

  void begin_tensor(const std::string& name, const DeclaredTensor& tensor) override {
    constexpr uLong kMadeOnUnixByZip45 = 0x032D;
    constexpr uLong kUtf8Name = 1 << 11;
    constexpr int kDefaultMemoryLevel = 8;
    zip_fileinfo info{};
    info.dosDate = uLong{1 << 5 | 1} << 16;  // 1980-01-01, so that the clock never shows
    info.external_fa = uLong{0100644} << 16;
    const std::string member = concat(name, kSuffix);
    const std::string extra = compress_ ? "" : alignment_field(output_.position, member.size());
    output_.check(zipOpenNewFileInZip4_64(
        zip_, member.c_str(), &info, extra.data(), static_cast<uInt>(extra.size()), nullptr, 0,
        nullptr, compress_ ? Z_DEFLATED : 0, compress_ ? Z_DEFAULT_COMPRESSION : 0, /*raw=*/0,
        -MAX_WBITS, kDefaultMemoryLevel, Z_DEFAULT_STRATEGY, nullptr, 0, kMadeOnUnixByZip45,
        kUtf8Name, /*zip64=*/1));
    const std::string header = encode_npy_header(tensor.layout());
    append(std::as_bytes(std::span(header)));
  }

  void append(std::span<const std::byte> bytes) override {
    output_.check(zipWriteInFileInZip(zip_, bytes.data(), static_cast<unsigned>(bytes.size())));
  }

  void end_tensor() override { output_.check(zipCloseFileInZip(zip_)); }

  void finish() override {
    output_.check(zipClose(std::exchange(zip_, nullptr), nullptr));
    output_.flush();
  }

 private:
  ZipOutput output_;
  bool compress_;
  zipFile zip_;
};

}  // namespace

std::unique_ptr<Encoder> make_npz_encoder(Output& output, bool compress) {
  return std::make_unique<NpzEncoder>(output, compress);
}

}  // namespace tb
