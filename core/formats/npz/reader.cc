#include "core/formats/npz/format.h"

#include <map>
#include <optional>
#include <vector>

#include "core/formats/common/listed_file.h"
#include "core/formats/npy/header.h"
#include "core/formats/zip/archive.h"

namespace tb {
namespace {

class NpzReader {
 public:
  explicit NpzReader(const Source& source)
      : source_(source),
        archive_(source.text()),
        file_(new ListedFile(source, ListedFile::Habit::kRead)) {}

  Ref<TensorFile> read() {
    source_.options.check_tensor_count(archive_.claimed_count());
    bool has_pickle = false;
    for (const NamedMember& member : members_that_count()) {
      has_pickle |= member.name == "data.pkl" || member.name.ends_with("/data.pkl");
      add_member(member);
      source_.options.check_header_bytes(long_header_bytes_, "the size of all the headers");
    }
    if (file_->names().size() == 0 && archive_.claimed_count() > 0) {
      if (has_pickle) fail_pickle();
      fail_damaged("this is a zip archive, but not an npz: none of its members is an .npy file");
    }
    if (archive_.has_comment()) file_->add_other_member("the archive's comment");
    file_->seal();
    return std::move(file_);
  }

 private:
  static constexpr std::string_view kSuffix = ".npy";
  static constexpr size_t kUsualHeaderBytes = 128;

  struct NamedMember {
    std::string name;
    zip::Member member;
  };

  // Appending to an archive repeats a name, and NumPy then reads the last.
  std::vector<NamedMember> members_that_count() const {
    std::vector<NamedMember> members;
    std::map<std::string, size_t> places;
    uint64_t unclaimed_bytes = source_.text().size();
    archive_.for_each_member([&](const zip::Member& member) {
      // Members that share their bytes would let a small file cost any amount of work.
      if (__builtin_sub_overflow(unclaimed_bytes, member.compressed_size, &unclaimed_bytes)) {
        fail_damaged("the zip's members claim more than its ", source_.text().size(), " bytes");
      }
      const auto [place, is_new] = places.try_emplace(zip::utf8_name(member), members.size());
      if (is_new) members.push_back({place->first, {}});
      members[place->second].member = member;
      source_.options.check_tensor_count(members.size());
    });
    return members;
  }

  void add_member(const NamedMember& named) {
    std::string_view name = named.name;
    // As in NumPy, an array needs no suffix. But archivers add folders and notes of their own.
    const bool is_archivers = name.starts_with("__MACOSX/") || name.ends_with('/');
    const bool must_be_array = name.ends_with(kSuffix) && !is_archivers;
    if (name.ends_with(kSuffix)) name.remove_suffix(kSuffix.size());
    try {
      file_->add(name, read_array(named.member));
    } catch (const Error& problem) {
      // Any error but damage means an array that cannot be held, or a member that may be one.
      if (must_be_array || problem.code() != TB_CODE_DATA_LOSS) {
        file_->add_unreadable(name, problem);
      } else if (!is_archivers) {
        file_->add_other_member(named.name);
      }
    }
  }

  // Valid until the next call.
  StoredTensor read_array(const zip::Member& member) {
    if (member.is_encrypted) fail(TB_CODE_UNIMPLEMENTED, "it is encrypted");
    const bool is_deflated = member.method == zip::kDeflated;
    if (!is_deflated && member.method != zip::kStored) {
      fail(TB_CODE_UNIMPLEMENTED, "it is compressed by zip method ", member.method,
           ", not deflate");
    }
    const std::string_view stored = archive_.stored_bytes(member);
    constexpr uint64_t kMaxDeflateRatio = 1032;
    if (is_deflated ? member.size / kMaxDeflateRatio > stored.size()
                    : member.size != stored.size()) {
      fail_damaged("its ", stored.size(), " bytes cannot hold the ", member.size,
                   " that the archive claims");
    }

    const auto size = static_cast<int64_t>(member.size);
    const std::string inflated = is_deflated ? inflate_header(stored, size) : "";
    const NpyHeader& header = header_.emplace(is_deflated ? inflated : stored, source_.options);
    if (header.data_size > size - header.size) fail_cut_off(header.size + header.data_size, size);
    const int64_t offset = stored.data() - source_.text().data();
    StoredTensor tensor = header.stored_at(source_.storage, offset + header.size);
    tensor.member = {offset, std::ssize(stored), size, header.size, member.crc, is_deflated};
    return tensor;
  }

  std::string inflate_header(std::string_view stream, size_t inflated_size) {
    std::string start(kUsualHeaderBytes, '\0');
    start.resize(zip::inflate_start(stream, start));
    const size_t size = NpyHeader::header_size(start, source_.options);
    if (size > inflated_size) fail_cut_off(size, inflated_size);
    if (size > start.size()) {
      long_header_bytes_ += size - start.size();
      start.resize(size);
      start.resize(zip::inflate_start(stream, start));
    }
    return start;
  }

  const Source& source_;
  const zip::Directory archive_;
  Ref<ListedFile> file_;
  std::optional<NpyHeader> header_;
  // What has been inflated beyond the usual for each header, which max_tensor_count bounds.
  uint64_t long_header_bytes_ = 0;
};

}  // namespace

Ref<TensorFile> open_npz(const Source& source) { return NpzReader(source).read(); }

}  // namespace tb
