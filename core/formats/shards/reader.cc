#include "core/formats/shards/reader.h"

#include <map>

#include "core/formats/common/part_name.h"
#include "core/formats/shards/index.h"

namespace tb {
namespace {

std::string_view whole_text(const Source& source) {
  source.options.check_header_bytes(source.text().size());
  return fetched(source.image, source.text());
}

Ref<TensorFile> open_shard(const std::string& name, const Siblings& siblings) {
  try {
    return siblings.open(name);
  } catch (const Error& error) {
    if (error.code() == TB_CODE_NOT_FOUND) {
      fail(TB_CODE_NOT_FOUND, "shard ", quote(name), " is missing; ",
           siblings.describe(name.ends_with(".bin") ? ".bin" : ".safetensors"));
    }
    // The name comes from the index, so one for a folder, say, is no fault of the caller's.
    const bool blames_caller = error.code() == TB_CODE_INVALID_ARGUMENT;
    fail(blames_caller ? TB_CODE_DATA_LOSS : error.code(), "shard ", quote(name), ": ",
         error.what());
  }
}

class ShardedFile final : public PartedFile {
 public:
  [[gnu::cold]] ShardedFile(const Source& source, const Siblings& siblings)
      : PartedFile(source), index_(whole_text(source), source.options) {
    const auto is_shard = [](const std::string& name) { return name.ends_with(".safetensors"); };
    if (index_.weight_map.empty() && std::ranges::any_of(siblings.list(), is_shard)) {
      fail_damaged("the index's \"weight_map\" is empty; ", siblings.describe(".safetensors"));
    }
    for (const ShardIndex::Entry& entry : index_.weight_map) {
      add_indexed(entry.key, Siblings::checked_name(entry.value, "shard name"), siblings);
    }
    open_unnamed_shards(siblings);
    add_unindexed();
    // A save replaces the index before any shard that it names.
    if (const auto now = os::version_at(source.file->path());
        now && !now->is_same_file(source.file->version())) {
      fail(TB_CODE_ABORTED, "the model was replaced while it was being opened; open it again");
    }

    for (const auto& [key, value, is_json] : index_.metadata) {
      using enum MetadataValue::Subject;
      add_new_metadata(key, {value, is_json, key == "total_size" ? kPacking : kModel});
    }
    for (const auto& [name, shard] : shards_) add_metadata_of(*shard);
    if (!shards_.empty()) set_format(shards_.begin()->second->format());
    seal();
  }

 private:
  const TensorFile& shard_named(const std::string& name, const Siblings& siblings) {
    const TensorFile*& shard = shards_[name];
    if (!shard) shard = &add_part(open_shard(name, siblings));
    return *shard;
  }

  void add_indexed(std::string_view name, const std::string& file_name, const Siblings& siblings) {
    const TensorFile& shard = shard_named(file_name, siblings);
    if (const std::optional<size_t> index = shard.names().find(name)) {
      return add_tensor(shard, *index);
    }
    add_unreadable(name,
                   Error(TB_CODE_DATA_LOSS, concat("the index puts it in shard ", quote(file_name),
                                                   ", which does not have it")));
  }

  // Those that are numbered along with the index's.
  void open_unnamed_shards(const Siblings& siblings) {
    if (shards_.empty()) return;
    const std::optional<PartName> first = PartName::parse(shards_.begin()->first);
    if (!first || std::ssize(shards_) >= first->count) return;
    for (const std::string& name : siblings.list()) {
      const std::optional<PartName> other = PartName::parse(name);
      if (other && other->is_in_series_of(*first)) shard_named(name, siblings);
    }
  }

  void add_unindexed() {
    NameIndex indexed = names();
    indexed.seal();
    std::vector<std::pair<const TensorFile*, size_t>> firsts;
    std::map<std::string_view, int> counts;
    for (const auto& [file_name, shard] : shards_) {
      for (size_t index = 0; index < shard->names().size(); ++index) {
        const std::string_view name = shard->names()[index];
        if (!indexed.find(name) && ++counts[name] == 1) firsts.emplace_back(shard, index);
      }
    }
    for (const auto& [shard, index] : firsts) {
      if (const std::string_view name = shard->names()[index]; counts[name] == 1) {
        add_tensor(*shard, index);
      } else {
        add_unreadable(name,
                       Error(TB_CODE_DATA_LOSS,
                             "several shards have it, and the index does not say which counts"));
      }
    }
  }

  ShardIndex index_;
  std::map<std::string, const TensorFile*> shards_;
};

}  // namespace

Ref<TensorFile> open_shards(const Source& index) {
  if (index.is_part || !index.siblings) {
    fail_damaged("this is JSON, not tensors; a shard index can be opened only by its own path");
  }
  return Ref<TensorFile>(new ShardedFile(index, *index.siblings));
}

}  // namespace tb
