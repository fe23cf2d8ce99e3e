#include "core/formats/npz.h"

#include "core/formats/detect.h"
#include "core/formats/listed_file.h"
#include "core/formats/npy_header.h"
#include "core/formats/zip.h"

namespace tb {
namespace {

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

void add_array(ListedFile& file, std::string_view name, const zip::Directory& archive,
               const zip::Member& member, const Source& source) {
  if (member.is_encrypted) fail(TB_CODE_UNIMPLEMENTED, "it is encrypted");
  const bool is_deflated = member.method == zip::kDeflated;
  if (!is_deflated && member.method != zip::kStored) {
    fail(TB_CODE_UNIMPLEMENTED, "it is compressed by zip method ", member.method, ", not deflate");
  }
  const std::string_view contents = archive.stored_bytes(member);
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
  const zip::Directory archive(source.text());
  source.options.check_tensor_count(archive.claimed_count());
  Ref file(new ListedFile(source));
  uint64_t unclaimed_bytes = source.text().size();
  bool has_pickle = false;
  archive.for_each_member([&](const zip::Member& member) {
    std::string_view name = member.name;
    has_pickle |= name == "data.pkl" || name.ends_with("/data.pkl");
    // Members that share their bytes would let a small file cost any amount of work.
    if (__builtin_sub_overflow(unclaimed_bytes, member.compressed_size, &unclaimed_bytes)) {
      fail_damaged("the zip's members claim more than its ", source.text().size(), " bytes");
    }
    // As in NumPy, an array needs no suffix. But archivers add folders and notes of their own.
    const bool must_be_array = name.ends_with(".npy") && !name.starts_with("__MACOSX/");
    if (name.ends_with(".npy")) name.remove_suffix(4);
    try {
      add_array(*file, name, archive, member, source);
    } catch (const Error& problem) {
      // Any error but damage means an array that cannot be held, or a member that may be one.
      if (must_be_array || problem.code() != TB_CODE_DATA_LOSS) {
        file->add_unreadable(name, problem);
      }
    }
  });
  if (file->names().size() == 0 && archive.claimed_count() > 0) {
    if (has_pickle) fail_pickle();
    fail_damaged("this is a zip archive, but not an npz: none of its members is an .npy file");
  }
  file->seal();
  return file;
}

}  // namespace tb
