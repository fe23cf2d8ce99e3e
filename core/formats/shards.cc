#include "core/formats/shards.h"

#include <deque>
#include <map>
#include <set>
#include <utility>

#include "core/base/json.h"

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
  if (leaves) fail_damaged("the shard name ", quoted(name), " leaves the index's folder");
  if (plain.empty() || plain.find('\0') != std::string::npos) {
    fail_damaged("the shard name ", quoted(name), " is not a file's name");
  }
  return plain;
}

// An index's JSON, parsed in one pass. Every view points into this, and is followed by a NUL.
// As RapidJSON's SAX handler, depth 1 is inside the index, and 2 inside one of its sections.
class Index : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Index> {
 public:
  explicit Index(const Source& source) : options_(source.options) {
    const std::string_view json = source.text();
    options_.check_header_bytes(json.size());
    // RapidJSON reads all of a UTF-8 sequence, even one that the end of the text cuts short.
    text_.reserve(json.size() + 4);
    text_.append(json).append(4, '\0');
    const size_t start = json.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    rapidjson::InsituStringStream stream(&text_[start]);
    constexpr unsigned kFlags =
        kJsonFlags | rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag;
    const rapidjson::ParseResult result = JsonReader().Parse<kFlags>(stream, *this);
    if (result.IsError()) {
      fail_damaged("the index is not valid JSON at byte ", start + result.Offset(), " of ",
                   json.size(), ": ", rapidjson::GetParseError_En(result.Code()));
    }
    if (!has_weight_map_) {
      fail_damaged("this is JSON, but not a shard index: it has no \"weight_map\" object");
    }
  }

  const auto& weight_map() const { return weight_map_; }
  const auto& metadata() const { return metadata_; }

  bool Null() {
    return other_value([&] { json_.Null(); });
  }
  bool Bool(bool value) {
    return other_value([&] { json_.Bool(value); });
  }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return other_value([&] { json_.RawValue(text, length, rapidjson::kNumberType); });
  }

  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    if (depth_ > 2) return other_value([&] { json_.Key(text, length); });
    key_ = {text, length};
    return true;
  }

  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    if (depth_ != 2) return other_value([&] { json_.String(text, length); });
    if (section_ == "metadata") add_metadata({{text, length}});
    if (section_ == "weight_map") {
      weight_map_.emplace_back(key_, std::string_view(text, length));
      options_.check_tensor_count(weight_map_.size());
    }
    return true;
  }

  bool StartObject() {
    if (depth_ == 1) section_ = key_;
    has_weight_map_ |= section_ == "weight_map";
    options_.check_nesting(++depth_);
    return depth_ <= 2 || other_value([&] { json_.StartObject(); });
  }
  bool StartArray() {
    options_.check_nesting(++depth_);
    return other_value([&] { json_.StartArray(); });
  }
  bool EndObject(rapidjson::SizeType /*count*/) {
    if (--depth_ == 1) section_ = {};
    return other_value([&] { json_.EndObject(); });
  }
  bool EndArray(rapidjson::SizeType /*count*/) {
    --depth_;
    return other_value([&] { json_.EndArray(); });
  }

 private:
  // Part of a value that is not a section's string. Metadata keeps such a value as JSON.
  template <class Write>
  bool other_value(Write write) {
    if (section_ == "weight_map") fail_damaged("the shard of ", quoted(key_), " is not a string");
    if (section_ != "metadata") return true;
    write();
    if (depth_ == 2) {
      add_metadata({json_values_.emplace_back(std::exchange(json_text_, {})), true});
      json_.Reset(json_output_);
    }
    return true;
  }

  void add_metadata(MetadataValue value) {
    metadata_.emplace_back(key_, value);
    options_.check_metadata_count(metadata_.size());
  }

  OpenOptions options_;
  std::string text_;
  std::vector<std::pair<std::string_view, std::string_view>> weight_map_;
  std::vector<std::pair<std::string_view, MetadataValue>> metadata_;
  std::deque<std::string> json_values_;

  uint64_t depth_ = 0;
  std::string_view section_;
  std::string_view key_;
  bool has_weight_map_ = false;
  std::string json_text_;
  JsonOutput json_output_{json_text_};
  JsonWriter json_{json_output_};
};

class ShardedFile final : public TensorFile {
 public:
  ShardedFile(const Source& source, const OpenShard& open_shard)
      : TensorFile(source), index_(source) {
    for (const auto& [name, shard_name] : index_.weight_map())
      add_tensor(name, shard_name, open_shard);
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

  void add_tensor(std::string_view name, std::string_view shard_name, const OpenShard& open_shard) {
    const std::string file_name = checked_shard_name(shard_name);
    Ref<TensorFile>& shard = shards_[file_name];
    if (!shard) {
      shard = with_context([&] { return concat("shard ", quoted(file_name)); },
                           [&] { return open_shard(file_name); });
    }
    const std::optional<size_t> index = shard->names().find(name);
    if (!index) {
      fail_damaged("the index puts ", quoted(name), " in shard ", quoted(file_name),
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
    for (const auto& [key, value] : index_.metadata()) add_new(key, value);
    for (const auto& [name, shard] : shards_) {
      for (size_t i = 0; i < shard->metadata_keys().size(); ++i) {
        add_new(shard->metadata_keys()[i], shard->metadata_value(i));
      }
    }
  }

  Index index_;
  std::map<std::string, Ref<TensorFile>> shards_;
  std::vector<Place> places_;
};

}  // namespace

Ref<TensorFile> open_shards(const Source& index, const OpenShard& open_shard) {
  return Ref<TensorFile>(new ShardedFile(index, open_shard));
}

}  // namespace tb
