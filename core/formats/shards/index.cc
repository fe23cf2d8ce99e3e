#include "core/formats/shards/index.h"

#include <optional>

#include "core/base/json.h"
#include "core/formats/common/byte_reader.h"
#include "core/formats/common/json_text.h"

namespace tb {
namespace {

// RapidJSON's SAX handler. Depth 1 is inside the index, and 2 inside one of its sections.
class Parser : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Parser> {
 public:
  Parser(ShardIndex& index, const OpenOptions& options) : index_(index), options_(options) {}

  bool has_weight_map() const { return has_weight_map_; }

  bool Null() {
    return copy([](JsonWriter& json) { json.Null(); });
  }
  bool Bool(bool value) {
    return copy([&](JsonWriter& json) { json.Bool(value); });
  }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    return copy([&](JsonWriter& json) { json.RawValue(text, length, rapidjson::kNumberType); });
  }

  bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    check_json_text({text, length});
    if (depth_ != 2 || !section_) return copy([&](JsonWriter& json) { json.String(text, length); });
    section_->back().value.assign(text, length);
    return true;
  }

  bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    check_json_text({text, length});
    if (depth_ > 2) return copy([&](JsonWriter& json) { json.Key(text, length); });
    if (depth_ == 1) section_name_.assign(text, length);
    if (depth_ == 2 && section_) {
      options_.check_tensor_count(section_->size() + 1, "the number of entries");
      section_->push_back({{text, length}, {}});
    }
    return true;
  }

  bool StartObject() {
    if (depth_ == 1 && section_name_ == "metadata") section_ = &index_.metadata;
    if (depth_ == 1 && section_name_ == "weight_map") {
      section_ = &index_.weight_map;
      has_weight_map_ = true;
    }
    return descend([](JsonWriter& json) { json.StartObject(); });
  }
  bool StartArray() {
    return descend([](JsonWriter& json) { json.StartArray(); });
  }
  bool EndObject(rapidjson::SizeType /*count*/) {
    return ascend([](JsonWriter& json) { json.EndObject(); });
  }
  bool EndArray(rapidjson::SizeType /*count*/) {
    return ascend([](JsonWriter& json) { json.EndArray(); });
  }

 private:
  // Passes on part of a value that is not a plain string, which only metadata may have.
  template <class Write>
  bool copy(Write write) {
    if (depth_ < 2 || !section_) return true;
    ShardIndex::Entry& entry = section_->back();
    if (section_ == &index_.weight_map) {
      fail_damaged("the shard of ", quote(entry.key), " is not a string");
    }
    if (!std::exchange(entry.is_json, true)) json_.Reset(output_.emplace(JsonOutput{entry.value}));
    write(json_);
    return true;
  }

  template <class Write>
  bool descend(Write write) {
    copy(write);
    options_.check_nesting(++depth_);
    return true;
  }

  template <class Write>
  bool ascend(Write write) {
    if (--depth_ == 1) section_ = nullptr;
    return copy(write);
  }

  ShardIndex& index_;
  const OpenOptions& options_;
  uint64_t depth_ = 0;
  std::string section_name_;
  std::deque<ShardIndex::Entry>* section_ = nullptr;
  bool has_weight_map_ = false;
  std::optional<JsonOutput> output_;
  JsonWriter json_;
};

}  // namespace

ShardIndex::ShardIndex(std::string_view json, const OpenOptions& options) {
  options.check_header_bytes(json.size());
  Parser parser(*this, options);
  if (const std::optional<JsonFault> fault = parse_json(json, parser)) {
    fail_damaged("the index is not valid JSON at byte ", fault->offset, " of ", json.size(), ": ",
                 fault->cause);
  }
  if (!parser.has_weight_map()) {
    fail_damaged("this is JSON, but not a shard index: it has no \"weight_map\" object");
  }
}

}  // namespace tb
