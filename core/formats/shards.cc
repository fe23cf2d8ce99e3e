#include "core/formats/shards.h"

#include <map>
#include <set>

#include "core/formats/shard_index.h"

namespace tb {
namespace {

// One spelling for each file, so that an index cannot have a shard opened again and again.
std::string checked_shard_name(std::string_view name) {
  std::string plain;
  bool leaves = name.starts_with('/');
  for (std::string_view rest = name; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find('/'));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    leaves |= part == "..";
    if (!part.empty() && part != ".") plain.append(plain.empty() ? "" : "/").append(part);
  }
  if (leaves) fail_damaged("the shard name ", quote(name), " leaves the index's folder");
  if (plain.empty() || plain.find('\0') != std::string::npos) {
    fail_damaged("the shard name ", quote(name), " is not a file's name");
  }
  return plain;
}

// The name comes from the index, so one for a folder, say, is no fault of the caller's.
Ref<TensorFile> open_named_shard(const std::string& name, const OpenShard& open_shard) {
  try {
    return open_shard(name);
  } catch (const Error& error) {
    const bool blames_caller = error.code() == TB_CODE_INVALID_ARGUMENT;
    fail(blames_caller ? TB_CODE_DATA_LOSS : error.code(), "shard ", quote(name), ": ",
         error.what());
  }
}

class ShardedFile final : public TensorFile {
 public:
  ShardedFile(const Source& source, const OpenShard& open_shard)
      : TensorFile(source), index_(source.text(), source.options) {
    for (const ShardIndex::Entry& entry : index_.weight_map) {
      add_tensor(entry.key, checked_shard_name(entry.value), open_shard);
    }
    gather_metadata();
    seal();
  }

  StoredTensor locate(size_t index) const override {
    return places_[index].shard->locate(places_[index].index);
  }

 private:
  struct Place {
    const TensorFile* shard;
    size_t index;
  };

  void add_tensor(std::string_view name, const std::string& file_name,
                  const OpenShard& open_shard) {
    Ref<TensorFile>& shard = shards_[file_name];
    if (!shard) shard = open_named_shard(file_name, open_shard);
    const std::optional<size_t> index = shard->names().find(name);
    if (!index) {
      fail_damaged("the index puts ", quote(name), " in shard ", quote(file_name),
                   ", which does not have it");
    }
    add_name(name);
    places_.push_back({shard.get(), *index});
  }

  // The index's own, then the shards'. The first value of a key wins.
  void gather_metadata() {
    std::set<std::string_view> keys;
    const auto add_new = [&](std::string_view key, MetadataValue value) {
      if (keys.insert(key).second) add_metadata(key, value);
    };
    for (const auto& [key, value, is_json] : index_.metadata) add_new(key, {value, is_json});
    for (const auto& [name, shard] : shards_) {
      for (size_t i = 0; i < shard->metadata_keys().size(); ++i) {
        add_new(shard->metadata_keys()[i], shard->metadata_value(i));
      }
    }
  }

  ShardIndex index_;
  std::map<std::string, Ref<TensorFile>> shards_;
  std::vector<Place> places_;
};

}  // namespace

Ref<TensorFile> open_shards(const Source& index, const OpenShard& open_shard) {
  return Ref<TensorFile>(new ShardedFile(index, open_shard));
}

}  // namespace tb
