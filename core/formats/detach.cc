#include "core/formats/detach.h"

#include <algorithm>
#include <map>
#include <variant>

#include "core/formats/common/listed_file.h"

namespace tb {
namespace {

using Found = std::variant<StoredTensor, Error>;

// One that lay in the image now has its reader.
Found find_one(const TensorFile& file, const Source& source, size_t index) {
  for (bool may_retry = true;; may_retry = false) {
    try {
      StoredTensor stored = file.checked(index);
      if (stored.file == &source.storage) stored.reader = &source.image->reader();
      return stored;
    } catch (const Error& problem) {
      // A passing lack of memory must not stay with the tensor, as going over a limit does.
      if (!may_retry || problem.code() != TB_CODE_RESOURCE_EXHAUSTED) return problem;
    }
  }
}

std::vector<Found> find_all(const TensorFile& file, const Source& source) {
  std::vector<Found> all;
  all.reserve(file.names().size());
  for (size_t index = 0; index < file.names().size(); ++index)
    all.push_back(find_one(file, source, index));
  return all;
}

Ref<ListedFile> list_anew(const TensorFile& file, const Source& source, const Storage& storage,
                          const std::vector<Found>& all) {
  Source same{storage, source.label, source.options, source.file};
  same.format = file.format();
  Ref listed(new ListedFile(same, ListedFile::Habit::kMapped));
  for (size_t index = 0; index < all.size(); ++index) {
    if (const auto* problem = std::get_if<Error>(&all[index])) {
      listed->add_unreadable(file.names()[index], *problem);
      continue;
    }
    StoredTensor stored = std::get<StoredTensor>(all[index]);
    if (stored.file == &source.storage) stored.file = &storage;
    listed->keep(*stored.file);
    listed->add(file.names()[index], stored);
  }
  for (size_t index = 0; index < file.metadata_keys().size(); ++index) {
    MetadataValue value = file.metadata_value(index);
    value.as_gguf = listed->keep(value.as_gguf);
    listed->add_metadata(file.metadata_keys()[index], value);
  }
  listed->set_byte_size(file.byte_size());
  listed->add_remarks_of(file, "");
  listed->seal(ListedFile::Names::kMayRepeat);
  return listed;
}

// Gives the tensors' ranges their places in blocks of memory, and reads them there.
class Packing {
 public:
  explicit Packing(const OpenOptions& options)
      : alignment_(static_cast<int64_t>(std::max(options.alignment, kMinAlignment))) {}

  void add(StoredTensor& stored) {
    stored.locate_member();
    Range& range = ranges_[key_of(stored)];
    range.size =
        std::max(range.size, stored.member ? stored.member->stored_size : stored.range_size());
    range.users.push_back(&stored);
  }

  // The tensors then point into the blocks. Small ranges share one, so that a tensor keeps little
  // else alive.
  std::vector<Ref<Storage>> read(int64_t file_size) {
    constexpr int64_t kSharedBlockBytes = int64_t{8} << 20;
    check_overlap(file_size);
    std::vector<Ref<Storage>> blocks;
    for (auto first = ranges_.begin(), next = first; first != ranges_.end(); first = next) {
      int64_t end = 0;
      for (;
           next != ranges_.end() && (next == first || end + next->second.size <= kSharedBlockBytes);
           ++next) {
        Range& range = next->second;
        range.place = end + (-(end + header_size_of(*range.users.front())) & (alignment_ - 1));
        end = range.place + range.size;
      }
      blocks.push_back(
          allocate_storage(Thread::current(), end, {.alignment = static_cast<size_t>(alignment_)}));
      for (auto each = first; each != next; ++each)
        fill(*blocks.back(), each->first.second, each->second);
    }
    return blocks;
  }

 private:
  // The file, and the offset there.
  using Key = std::pair<const Storage*, int64_t>;

  struct Range {
    int64_t size = 0, place = 0;
    std::vector<StoredTensor*> users;
  };

  // A member comes whole, since its checksum covers its header too.
  static Key key_of(const StoredTensor& stored) {
    return {stored.file, stored.member ? stored.member->offset : stored.offset};
  }
  static int64_t header_size_of(const StoredTensor& stored) {
    return stored.member ? stored.member->header_size : 0;
  }

  static void fill(const Storage& block, int64_t offset, const Range& range) {
    const StoredTensor& first = *range.users.front();
    first.bytes().read(offset, block.host_bytes().subspan(range.place, range.size));
    if (first.on_disk) first.on_disk->check_unchanged();
    for (StoredTensor* stored : range.users) {
      stored->file = &block;
      stored->offset = range.place + header_size_of(*stored);
      stored->on_disk = nullptr;
      stored->reader = nullptr;
      if (stored->member) stored->member->offset = range.place;
    }
  }

  void check_overlap(int64_t file_size) const {
    constexpr int64_t kMaxOverlap = 16;
    int64_t total = 0;
    for (const auto& [key, range] : ranges_) {
      total += range.size;
      if (total / kMaxOverlap <= file_size) continue;
      fail(TB_CODE_RESOURCE_EXHAUSTED, "its tensors overlap so much that, apart, they take over ",
           kMaxOverlap, " times the file's size");
    }
  }

  int64_t alignment_;
  std::map<Key, Range> ranges_;
};

}  // namespace

[[gnu::cold]] Ref<TensorFile> detach_to_reader(const TensorFile& file, const Source& source) {
  const Ref<Storage> stand_in = allocate_storage(Thread::current(), 0, {.read_only = true});
  Ref<ListedFile> listed = list_anew(file, source, *stand_in, find_all(file, source));
  listed->keep(source.image->reader());
  return listed;
}

[[gnu::cold]] Ref<TensorFile> detach_to_memory(const TensorFile& file, const Source& source) {
  std::vector<Found> all = find_all(file, source);
  Packing packing(source.options);
  for (Found& found : all) {
    auto* stored = std::get_if<StoredTensor>(&found);
    if (!stored) continue;
    if (stored->encoding == Encoding::kAbsent) {
      stored->reader = nullptr;
    } else if (stored->reader || stored->on_disk) {
      packing.add(*stored);
    }
  }
  const std::vector<Ref<Storage>> blocks = packing.read(file.byte_size());
  return list_anew(file, source, *allocate_storage(Thread::current(), 0), all);
}

}  // namespace tb
