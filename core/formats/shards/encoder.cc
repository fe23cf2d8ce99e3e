#include "core/formats/shards/encoder.h"

#include <rapidjson/prettywriter.h>

#include <deque>

#include "core/base/json.h"
#include "core/formats/safetensors/format.h"

namespace tb {
namespace {

class ShardsEncoder final : public Encoder {
 public:
  ShardsEncoder(const std::string& path, int64_t max_bytes)
      : model_(path),
        whole_output_(model_.start_whole()),
        whole_(make_safetensors_encoder(*whole_output_, false)),
        max_bytes_(max_bytes) {}

  bool holds_metadata() const override { return true; }
  bool holds(const ElementType& type) const override { return whole_->holds(type); }
  void check_tensor(const Contents& contents, std::string_view name,
                    const Layout& layout) const override {
    whole_->check_tensor(contents, name, layout);
  }

  void begin(Contents& contents) override {
    contents_ = &contents;
    // Transformers refuses a file without this.
    contents.metadata.try_emplace("format", DeclaredMetadata{"pt", contents.metadata.size()});
    divide(contents);
    if (shards_.size() > 1) return;
    shards_.clear();
    whole_->begin(contents);
  }

  void begin_tensor(const std::string& name, const DeclaredTensor& tensor) override {
    if (shards_.empty()) return whole_->begin_tensor(name, tensor);
    shard_ = &shards_[tensor.offset];
    if (!shard_->encoder) {
      shard_->output = model_.stage(tensor.offset);
      shard_->encoder = make_safetensors_encoder(*shard_->output, false);
      shard_->contents.metadata = contents_->metadata;
      shard_->encoder->begin(shard_->contents);
    }
    shard_->encoder->begin_tensor(name, shard_->contents.tensors.at(name));
  }

  void append(std::span<const std::byte> bytes) override {
    (shard_ ? shard_->encoder : whole_)->append(bytes);
  }

  // A finished shard holds no descriptor.
  void end_tensor() override {
    if (!shard_ || ++shard_->written < shard_->contents.tensors.size()) return;
    shard_->output->commit();
    *shard_ = {};
  }

  void finish() override {
    if (shards_.empty()) {
      model_.publish_whole(*whole_output_);
    } else {
      model_.publish_shards(
          [&](const std::vector<std::string>& names) { return index_text(names); });
    }
  }

 private:
  struct Shard {
    Contents contents;
    size_t written = 0;
    std::unique_ptr<Output> output;
    std::unique_ptr<Encoder> encoder;
  };

  // Each tensor's `offset` becomes the index of its shard.
  void divide(Contents& contents) {
    constexpr size_t kMostShards = 99'999;
    int64_t room = -1;
    for (auto* named : in_declared_order(contents.tensors)) {
      const int64_t size = named->second.byte_size();
      if (size > kMaxBytes - total_bytes_) fail_argument("the tensors' total size overflows");
      total_bytes_ += size;
      if (size > room) {
        if (shards_.size() == kMostShards)
          fail(TB_CODE_RESOURCE_EXHAUSTED, "the model would need over ", kMostShards, " shards");
        shards_.emplace_back();
        room = max_bytes_;
      }
      room -= size;
      named->second.offset = std::ssize(shards_) - 1;
      shards_.back().contents.tensors.insert(*named);
    }
  }

  std::string index_text(const std::vector<std::string>& shard_names) const {
    std::string text;
    JsonOutput output{text};
    rapidjson::PrettyWriter<JsonOutput, rapidjson::UTF8<>, rapidjson::UTF8<>, JsonAllocator> json(
        output);
    json.SetIndent(' ', 2);
    json.StartObject();
    json.Key("metadata");
    json.StartObject();
    json.Key("total_size");
    json.Int64(total_bytes_);
    json.EndObject();
    json.Key("weight_map");
    json.StartObject();
    for (const auto& [name, tensor] : contents_->tensors) {
      write_json_string(json, name);
      write_json_string(json, shard_names[tensor.offset]);
    }
    json.EndObject();
    json.EndObject();
    return text + "\n";
  }

  ShardedModel model_;
  std::unique_ptr<Output> whole_output_;
  std::unique_ptr<Encoder> whole_;
  int64_t max_bytes_, total_bytes_ = 0;
  const Contents* contents_ = nullptr;
  std::deque<Shard> shards_;  // none if the model is one file
  Shard* shard_ = nullptr;
};

}  // namespace

std::unique_ptr<Encoder> make_shards_encoder(const std::string& path, int64_t max_shard_bytes) {
  return std::make_unique<ShardsEncoder>(path, max_shard_bytes);
}

}  // namespace tb
