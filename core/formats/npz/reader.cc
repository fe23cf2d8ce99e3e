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
        archive_(source.text(), source.image),
        file_(new ListedFile(source, ListedFile::Habit::kRead)) {}

  Ref<TensorFile> read() {
    source_.options.check_tensor_count(archive_.claimed_count());
    for (const NamedMember& member : members_that_count()) {
      add_member(member);
      source_.options.check_header_bytes(long_header_bytes_, "the size of all the headers");
    }
    if (file_->names().size() == 0 && archive_.claimed_count() > 0) {
      fail_damaged(
          "this is a zip archive, but neither an npz nor PyTorch's: none of its members is an .npy "
          "file");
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
    archive_.for_each_member([&](const zip::Member& member) {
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
    zip::Contents contents = archive_.contents_of(member);
    const std::string_view stored = source_.text().substr(contents.offset, contents.stored_size);
    const std::string inflated = contents.is_deflated ? inflate_header(stored, contents.size) : "";
    const NpyHeader& header = header_.emplace(
        contents.is_deflated ? ByteReader(inflated) : ByteReader(stored, source_.image),
        source_.options);
    if (header.data_size > contents.size - header.size)
      fail_cut_off(header.size + header.data_size, contents.size);
    contents.header_size = header.size;
    StoredTensor tensor = header.stored_at(source_.storage, contents.offset + header.size);
    tensor.member = contents;
    return tensor;
  }

  std::string inflate_header(std::string_view stream, size_t inflated_size) {
    std::string start;
    const auto inflate = [&](size_t length) {
      constexpr size_t kRoomForTables = 2048;
      fetched(source_.image, stream.substr(0, 2 * length + kRoomForTables));
      start.resize(length);
      start.resize(zip::inflate_start(stream, start));
    };
    inflate(kUsualHeaderBytes);
    const size_t size = NpyHeader::header_size(ByteReader(start), source_.options);
    if (size > inflated_size) fail_cut_off(size, inflated_size);
    if (size > start.size()) {
      long_header_bytes_ += size - start.size();
      inflate(size);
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
