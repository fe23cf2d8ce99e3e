#include "core/formats/npz.h"

#include <minizip/unzip.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <new>

#include "core/formats/detect.h"
#include "core/formats/listed_file.h"
#include "core/formats/npy_header.h"
#include "core/formats/zip_io.h"

namespace tb {
namespace {

constexpr std::string_view kEntrySignature = "PK\1\2";

struct Member {
  std::string_view name;
  uint16_t flags;
  uint16_t method;
  uint32_t crc;
  uint64_t compressed_size;
  uint64_t size;
  uint64_t header_offset;
  uint64_t next_entry_offset;
};

// The zip64 extra field holds, in this order, the numbers that their own fields are too small for.
void read_zip64_numbers(std::string_view extra_fields, Member& member) {
  constexpr uint16_t kZip64Id = 1;
  for (ByteReader fields(extra_fields); fields.rest().size() >= 4;) {
    const auto id = fields.number<uint16_t>();
    const size_t length = fields.number<uint16_t>();
    ByteReader field(fields.take(std::min(length, fields.rest().size())));
    if (id != kZip64Id) continue;
    for (uint64_t* number : {&member.size, &member.compressed_size, &member.header_offset}) {
      if (*number == UINT32_MAX && field.rest().size() >= 8) *number = field.number<uint64_t>();
    }
  }
}

// Not minizip's account of the entry: on 64-bit systems, version 1.1 ignores the zip64 numbers.
Member read_directory_entry(std::string_view archive, uint64_t offset) {
  ByteReader reader(archive);
  reader.take(offset);
  Member member{};
  reader.take(8);  // the signature, versions
  member.flags = reader.number<uint16_t>();
  member.method = reader.number<uint16_t>();
  reader.take(4);  // time
  member.crc = reader.number<uint32_t>();
  member.compressed_size = reader.number<uint32_t>();
  member.size = reader.number<uint32_t>();
  const auto name_length = reader.number<uint16_t>();
  const auto extra_length = reader.number<uint16_t>();
  const auto comment_length = reader.number<uint16_t>();
  reader.take(8);  // the disk, attributes
  member.header_offset = reader.number<uint32_t>();
  member.name = reader.take(name_length);
  read_zip64_numbers(reader.take(extra_length), member);
  reader.take(comment_length);
  member.next_entry_offset = reader.position();
  return member;
}

std::string_view stored_bytes(std::string_view archive, const Member& member) {
  ByteReader reader(archive);
  reader.take(member.header_offset);
  if (reader.take(4) != "PK\3\4") fail_damaged("its zip header is not where the directory says");
  reader.take(22);  // what the directory also has
  const auto name_length = reader.number<uint16_t>();
  const auto extra_length = reader.number<uint16_t>();
  if (reader.take(name_length) != member.name) fail_damaged("its zip header has another name");
  reader.take(extra_length);
  return reader.take(member.compressed_size);
}

// minizip finds the directory. Members are then used in place, with no state to share.
class Archive {
 public:
  explicit Archive(std::string_view bytes) : bytes_(bytes) {
    // An empty archive is only its end record, which minizip does not look for at the very start.
    constexpr size_t kEndRecordBytes = 22;
    if (bytes.starts_with("PK\5\6") && bytes.size() >= kEndRecordBytes) return;
    zlib_filefunc64_def functions = zip_functions(*this);
    errno = 0;
    const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64("", &functions), unzClose);
    if (zip) first_entry_offset_ = unzGetOffset64(zip.get());
    // minizip takes a failed allocation for a missing record.
    if (first_entry_offset_ == 0 && errno == ENOMEM) throw std::bad_alloc();
    if (!zip || unzGetGlobalInfo64(zip.get(), &info_) != UNZ_OK) {
      fail_damaged("the zip archive is cut off or damaged: its ", bytes.size(),
                   " bytes do not end with its directory");
    }
  }

  uint64_t claimed_count() const { return info_.number_entry; }

  template <class Visit>
  void for_each_member(Visit visit) const {
    // The claimed count is only a minimum: without a zip64 record it stops or wraps at 65,535.
    uint64_t count = 0;
    uint64_t offset = first_entry_offset_;
    for (; offset < size() && bytes_.substr(offset).starts_with(kEntrySignature); ++count) {
      const Member member = read_directory_entry(bytes_, offset);
      visit(member);
      offset = member.next_entry_offset;
    }
    if (count < claimed_count()) fail_damaged("the zip directory is damaged at entry ", count);
  }

  // For zip_functions().
  uint64_t position = 0;
  uint64_t size() const { return bytes_.size(); }
  size_t transfer(void* to, size_t length) const {
    return bytes_.copy(static_cast<char*>(to), length, std::min(position, size()));
  }

 private:
  std::string_view bytes_;
  unz_global_info64 info_{};
  uint64_t first_entry_offset_ = 0;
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

void add_array(ListedFile& file, std::string_view name, const Member& member,
               const Source& source) {
  if ((member.flags & 1) != 0) fail(TB_CODE_UNIMPLEMENTED, "it is encrypted");
  const bool is_deflated = member.method == Z_DEFLATED;
  if (!is_deflated && member.method != 0) {
    fail(TB_CODE_UNIMPLEMENTED, "it is compressed by zip method ", member.method, ", not deflate");
  }
  const std::string_view contents = stored_bytes(source.text(), member);
  constexpr uint64_t kMaxDeflateRatio = 1032;
  if (is_deflated ? member.size / kMaxDeflateRatio > contents.size()
                  : member.size != contents.size()) {
    fail_damaged("its ", contents.size(), " bytes cannot hold the ", member.size,
                 " that the archive claims");
  }

  const auto size = static_cast<int64_t>(member.size);
  const std::string inflated = is_deflated ? inflate_header(contents, size, source.options) : "";
  const NpyHeader header(is_deflated ? inflated : contents, source.options);
  if (header.data_size > size - header.size) fail_cut_off(header.size + header.data_size, size);
  const int64_t offset = contents.data() - source.text().data();
  StoredTensor tensor =
      header.stored_at(source.storage, is_deflated ? offset : offset + header.size);
  if (is_deflated) {
    tensor.deflated = {std::ssize(contents), size, header.size, member.crc};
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
    if (__builtin_sub_overflow(unclaimed_bytes, member.compressed_size, &unclaimed_bytes)) {
      fail_damaged("the zip's members claim more than its ", archive.size(), " bytes");
    }
    // As in NumPy, an array needs no suffix. But archivers add folders and notes of their own.
    const bool must_be_array = name.ends_with(".npy") && !name.starts_with("__MACOSX/");
    if (name.ends_with(".npy")) name.remove_suffix(4);
    try {
      add_array(*file, name, member, source);
    } catch (const Error& problem) {
      if (must_be_array || problem.code() == TB_CODE_RESOURCE_EXHAUSTED) {
        file->add_unreadable(name, problem);
      }
    }
  });
  if (file->names().size() == 0 && archive.claimed_count() > 0) {
    fail_damaged("this is a zip archive, but not an npz: none of its members is an .npy file");
  }
  file->seal();
  return file;
}

}  // namespace tb
