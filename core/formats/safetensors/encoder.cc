#include <algorithm>
#include <array>
#include <tuple>

#include "core/base/json.h"
#include "core/formats/common/open_options.h"
#include "core/formats/safetensors/format.h"

namespace tb {
namespace {

constexpr std::string_view kMetadataKey = "__metadata__";

using NamedTensor = std::pair<const std::string, DeclaredTensor>;

std::vector<NamedTensor*> in_file_order(Contents& contents) {
  std::vector<NamedTensor*> tensors;
  tensors.reserve(contents.tensors.size());
  for (NamedTensor& tensor : contents.tensors) tensors.push_back(&tensor);
  // Wider types come first, which keeps every tensor aligned. The rest is the reference writer's
  // way.
  std::ranges::sort(tensors, {}, [](const NamedTensor* tensor) {
    const ElementType& type = *tensor->second.type;
    return std::tuple(-std::max(type.bits, 8), type.safetensors_rank,
                      std::string_view(tensor->first));
  });
  return tensors;
}

void write_numbers(JsonWriter& json, const char* key, Ints numbers) {
  json.Key(key);
  json.StartArray();
  for (const int64_t number : numbers) json.Int64(number);
  json.EndArray();
}

// Also gives each tensor its offset in the data.
std::string encode_header(Contents& contents) {
  std::string text;
  JsonOutput output{text};
  JsonWriter json(output);
  json.StartObject();
  if (!contents.metadata.empty()) {
    write_json_string(json, kMetadataKey);
    json.StartObject();
    for (const auto& [key, value] : contents.metadata) {
      write_json_string(json, key);
      write_json_string(json, value.encoded);
    }
    json.EndObject();
  }
  int64_t end = 0;
  for (NamedTensor* named : in_file_order(contents)) {
    auto& [name, tensor] = *named;
    if (tensor.byte_size() > kMaxBytes - end) fail_argument("the tensors' total size overflows");
    tensor.offset = end;
    end += tensor.byte_size();
    write_json_string(json, name);
    json.StartObject();
    json.Key("dtype");
    write_json_string(json, tensor.type->safetensors);
    write_numbers(json, "shape", tensor.dims);
    write_numbers(json, "data_offsets", std::array{tensor.offset, end});
    json.EndObject();
  }
  json.EndObject();
  return text.append(-text.size() % 8, ' ');
}

class SafetensorsEncoder final : public Encoder {
 public:
  explicit SafetensorsEncoder(Output& output) : output_(output) {}

  bool holds_metadata() const override { return true; }
  bool holds(const ElementType& type) const override { return !type.safetensors.empty(); }

  void check_tensor(const Contents& /*contents*/, std::string_view name,
                    const Layout& layout) const override {
    if (name == kMetadataKey) fail_argument("safetensors keeps that name for its metadata");
    if (!holds(*layout.type)) {
      fail(TB_CODE_UNIMPLEMENTED, "safetensors has no type for ", layout.type->name,
           "; save it as another type");
    }
    if (layout.type->is_packed() && measure(layout).count % 2 != 0) {
      fail(TB_CODE_UNIMPLEMENTED, "safetensors needs an even number of ", layout.type->name);
    }
  }

  void begin(Contents& contents) override {
    const std::string header = encode_header(contents);
    const uint64_t length = header.size();
    if (const uint64_t limit = OpenOptions().max_header_bytes; length > limit) {
      fail(TB_CODE_RESOURCE_EXHAUSTED, "the header would have ", length,
           " bytes, and readers refuse more than ", limit);
    }
    output_.write_at(0, std::as_bytes(std::span(&length, 1)));
    output_.write_at(sizeof length, header);
    data_start_ = static_cast<int64_t>(sizeof length + length);
  }

  void begin_tensor(const std::string& /*name*/, const DeclaredTensor& tensor) override {
    position_ = data_start_ + tensor.offset;
  }

  void append(std::span<const std::byte> bytes) override {
    output_.write_at(position_, bytes);
    position_ += std::ssize(bytes);
  }

 private:
  Output& output_;
  int64_t data_start_ = 0;
  int64_t position_ = 0;
};

}  // namespace

std::unique_ptr<Encoder> make_safetensors_encoder(Output& output, bool /*compress*/) {
  return std::make_unique<SafetensorsEncoder>(output);
}

}  // namespace tb
