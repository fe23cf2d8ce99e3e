#include "core/formats/shards.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <deque>
#include <map>
#include <set>

#include "core/base/json.h"

namespace tb {
namespace {

std::string_view text_of(const JsonValue& string) {
  return {string.GetString(), string.GetStringLength()};
}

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

// A first pass that builds nothing, so that the limits hold before a document is allocated.
class LimitCheck : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LimitCheck> {
 public:
  explicit LimitCheck(const OpenOptions& options) : options_(options) {}

  bool StartObject() { return StartArray(); }
  bool EndObject(rapidjson::SizeType count) { return EndArray(count); }
  bool StartArray() {
    options_.check_nesting(++depth_);
    // Whatever the caller allows: turning metadata back into JSON recurses.
    constexpr uint64_t kMaxDepth = 256;
    if (depth_ > kMaxDepth) {
      fail(TB_CODE_RESOURCE_EXHAUSTED, "the index's nesting is over ", kMaxDepth,
           ", the most that an index may have");
    }
    return true;
  }
  bool EndArray(rapidjson::SizeType /*count*/) {
    --depth_;
    return true;
  }

 private:
  const OpenOptions& options_;
  uint64_t depth_ = 0;
};

class ShardedFile final : public TensorFile {
 public:
  ShardedFile(const Source& source, const OpenShard& open_shard) : TensorFile(source) {
    parse(source);
    const auto weight_map = index_.FindMember("weight_map");
    if (weight_map == index_.MemberEnd() || !weight_map->value.IsObject()) {
      fail_damaged("this is JSON, but not a shard index: it has no \"weight_map\" object");
    }
    source.options.check_tensor_count(weight_map->value.MemberCount());
    for (const auto& member : weight_map->value.GetObject()) {
      add_tensor(text_of(member.name), member.value, open_shard);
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

  void parse(const Source& source) {
    const std::string_view text = source.text();
    source.options.check_header_bytes(text.size());
    rapidjson::MemoryStream bytes(text.data(), text.size());
    rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> stream(bytes);
    LimitCheck limits(source.options);
    const rapidjson::ParseResult result = JsonReader().Parse<kJsonFlags>(stream, limits);
    if (result.IsError()) {
      fail_damaged("the index is not valid JSON at byte ", result.Offset(), " of ", text.size(),
                   ": ", rapidjson::GetParseError_En(result.Code()));
    }
    index_.Parse<kJsonFlags>(text.data(), text.size());
    if (!index_.IsObject()) fail_damaged("the index changed while it was read");
  }

  void add_tensor(std::string_view name, const JsonValue& shard_name, const OpenShard& open_shard) {
    if (!shard_name.IsString()) fail_damaged("the shard of ", quoted(name), " is not a string");
    const std::string file_name = checked_shard_name(text_of(shard_name));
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
    const auto own = index_.FindMember("metadata");
    if (own != index_.MemberEnd() && own->value.IsObject()) {
      for (const auto& member : own->value.GetObject()) {
        add_new(text_of(member.name), value_of(member.value));
      }
    }
    for (const auto& [name, shard] : shards_) {
      for (size_t i = 0; i < shard->metadata_keys().size(); ++i) {
        add_new(shard->metadata_keys()[i], shard->metadata_value(i));
      }
    }
  }

  MetadataValue value_of(const JsonValue& value) {
    if (value.IsString()) return {text_of(value)};
    JsonOutput output{json_values_.emplace_back()};
    JsonWriter writer(output);
    value.Accept(writer);
    return {output.text, true};
  }

  JsonDocument index_;
  std::map<std::string, Ref<TensorFile>> shards_;
  std::vector<Place> places_;
  std::deque<std::string> json_values_;
};

}  // namespace

Ref<TensorFile> open_shards(const Source& index, const OpenShard& open_shard) {
  return Ref<TensorFile>(new ShardedFile(index, open_shard));
}

}  // namespace tb
