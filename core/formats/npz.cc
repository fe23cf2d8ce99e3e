#include "core/formats/npz.h"

#include <minizip/unzip.h>

#include <memory>

#include "core/formats/detect.h"
#include "core/formats/listed_file.h"
#include "core/formats/npy_header.h"
#include "core/formats/zip_io.h"

namespace tb {
namespace {

struct Member {
  std::string name;
  unz_file_info64 info;
};

// minizip reads the directory. The members are then used in place, with no state to share.
class Archive {
 public:
  explicit Archive(std::string_view bytes) : bytes_(bytes) {
    zlib_filefunc64_def functions = zip_functions(*this);
    zip_.reset(unzOpen2_64("", &functions));
    if (!zip_ || unzGetGlobalInfo64(zip_.get(), &info_) != UNZ_OK) {
      fail_damaged("the zip archive is cut off or damaged: its ", bytes.size(),
                   " bytes do not end with its directory");
    }
  }

  uint64_t claimed_count() const { return info_.number_entry; }

  template <class Visit>
  void for_each_member(Visit visit) {
    if (claimed_count() == 0) return;
    uint64_t count = 0;
    int result = unzGoToFirstFile(zip_.get());
    for (; result == UNZ_OK; result = unzGoToNextFile(zip_.get()), ++count) visit(current_member());
    // Without a zip64 record the count stops at 65,535, and minizip reads on until it fails.
    const bool ran_off = claimed_count() == UINT16_MAX && count >= UINT16_MAX;
    if (result != UNZ_END_OF_LIST_OF_FILE && !ran_off) {
      fail_damaged("the zip directory is damaged at entry ", count);
    }
  }

  // The stored bytes of the member being visited.
  std::string_view contents(const Member& member) {
    if (unzOpenCurrentFile2(zip_.get(), nullptr, nullptr, /*raw=*/1) != UNZ_OK) {
      fail_damaged("its zip header does not match the directory");
    }
    ByteReader reader(bytes_);
    const uint64_t offset = unzGetCurrentFileZStreamPos64(zip_.get());
    unzCloseCurrentFile(zip_.get());
    reader.take(offset);
    return reader.take(member.info.compressed_size);
  }

  // For zip_functions().
  uint64_t position = 0;
  uint64_t size() const { return bytes_.size(); }
  size_t transfer(void* to, size_t length) const {
    return bytes_.copy(static_cast<char*>(to), length, position);
  }

 private:
  Member current_member() {
    Member member{};
    if (unzGetCurrentFileInfo64(zip_.get(), &member.info, name_.data(), name_.size(), nullptr, 0,
                                nullptr, 0) != UNZ_OK) {
      fail_damaged("the zip directory is damaged");
    }
    member.name = name_.substr(0, member.info.size_filename);
    return member;
  }

  std::string_view bytes_;
  std::unique_ptr<void, int (*)(unzFile)> zip_{nullptr, unzClose};
  unz_global_info64 info_{};
  std::string name_ = std::string(UINT16_MAX + 1, '\0');
};

std::string inflate_header(std::string_view stream, size_t inflated_size,
                           const OpenOptions& options) {
  constexpr size_t kUsualHeaderBytes = 128;
  std::string start(kUsualHeaderBytes, '\0');
  start.resize(inflate_start(stream, start));
  const size_t size = NpyHeader::header_size(start, options);
  if (size > inflated_size) fail_cut_off(size, inflated_size);
  if (size > start.size()) {
    start.resize(size);
    start.resize(inflate_start(stream, start));
  }
  return start;
}

void add_array(ListedFile& file, std::string_view name, Archive& archive, const Member& member,
               const Source& source) {
  const unz_file_info64& info = member.info;
  if ((info.flag & 1) != 0) fail(TB_CODE_UNIMPLEMENTED, "it is encrypted");
  const bool is_deflated = info.compression_method == Z_DEFLATED;
  if (!is_deflated && info.compression_method != 0) {
    fail(TB_CODE_UNIMPLEMENTED, "it is compressed by zip method ", info.compression_method,
         ", not deflate");
  }
  const std::string_view contents = archive.contents(member);
  constexpr uint64_t kMaxDeflateRatio = 1032;
  if (is_deflated ? info.uncompressed_size / kMaxDeflateRatio > contents.size()
                  : info.uncompressed_size != contents.size()) {
    fail_damaged("its ", contents.size(), " bytes cannot hold the ", info.uncompressed_size,
                 " that the archive claims");
  }

  const auto size = static_cast<int64_t>(info.uncompressed_size);
  const std::string inflated = is_deflated ? inflate_header(contents, size, source.options) : "";
  const NpyHeader header(is_deflated ? inflated : contents, source.options);
  if (header.data_size > size - header.size) fail_cut_off(header.size + header.data_size, size);
  const int64_t offset = contents.data() - source.text().data();
  StoredTensor tensor =
      header.stored_at(source.storage, is_deflated ? offset : offset + header.size);
  if (is_deflated) {
    tensor.deflated = {std::ssize(contents), size, header.size, static_cast<uint32_t>(info.crc)};
  }
  file.add(name, tensor);
}

}  // namespace

Ref<TensorFile> open_npz(const Source& source) {
  Archive archive(source.text());
  source.options.check_tensor_count(archive.claimed_count());
  Ref file(new ListedFile(source));
  uint64_t unclaimed_bytes = archive.size();
  archive.for_each_member([&](const Member& member) {
    std::string_view name = member.name;
    if (name == "data.pkl" || name.ends_with("/data.pkl")) fail_pickle();
    // Members that share their bytes would let a small file cost any amount of work.
    if (__builtin_sub_overflow(unclaimed_bytes, member.info.compressed_size, &unclaimed_bytes)) {
      fail_damaged("the zip's members claim more than its ", archive.size(), " bytes");
    }
    // Archivers add folders and notes of their own.
    if (!name.ends_with(".npy") || name.starts_with("__MACOSX/")) return;
    name.remove_suffix(4);
    try {
      add_array(*file, name, archive, member, source);
    } catch (const Error& problem) {
      file->add_unreadable(name, problem);
    }
  });
  if (file->names().size() == 0 && archive.claimed_count() > 0) {
    fail_damaged("this is a zip archive, but not an npz: none of its members is an .npy file");
  }
  file->seal();
  return file;
}

}  // namespace tb
