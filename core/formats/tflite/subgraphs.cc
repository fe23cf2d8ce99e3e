#include "core/formats/tflite/subgraphs.h"

#include "core/base/json.h"
#include "core/formats/common/byte_reader.h"

namespace tb {
namespace {

using Field = FlatTable::Field;

// Model
constexpr Field kSubgraphs{2, "subgraphs"};
constexpr Field kSignatureDefs{7, "signature_defs"};
// SubGraph
constexpr Field kTensors{0, "a subgraph's tensors"};
constexpr Field kInputs{1, "a subgraph's inputs"};
constexpr Field kOutputs{2, "a subgraph's outputs"};
constexpr Field kSubgraphName{4, "a subgraph's name"};
// SignatureDef
constexpr Field kSignatureInputs{0, "a signature def's inputs"};
constexpr Field kSignatureOutputs{1, "a signature def's outputs"};
constexpr Field kSignatureKey{2, "signature_key"};
constexpr Field kSubgraphIndex{4, "subgraph_index"};
// TensorMap
constexpr Field kMapName{0, "a tensor map's name"};
constexpr Field kTensorIndex{1, "tensor_index"};

int64_t index_in_file(int64_t index, const TfliteSubgraph& subgraph, Field field) {
  constexpr int64_t kOmitted = -1;
  if (index == kOmitted) return index;
  if (index < 0 || index >= std::ssize(subgraph.tensors)) {
    fail_damaged(field.name, " name tensor ", index, ", but the subgraph has ",
                 subgraph.tensors.size());
  }
  return static_cast<int64_t>(subgraph.first_tensor) + index;
}

void write_indices(JsonWriter& json, const char* key, const TfliteSubgraph& subgraph, Field field) {
  json.Key(key);
  json.StartArray();
  for (const int32_t index : subgraph.table.ints(field)) {
    json.Int64(index_in_file(index, subgraph, field));
  }
  json.EndArray();
}

void write_tensor_maps(JsonWriter& json, const char* key, const FlatTable& signature, Field field,
                       const TfliteSubgraph& subgraph) {
  json.Key(key);
  json.StartObject();
  for (const FlatTable& map : signature.tables(field)) {
    write_json_string(json, map.text(kMapName));
    json.Int64(index_in_file(map.number<uint32_t>(kTensorIndex), subgraph, field));
  }
  json.EndObject();
}

}  // namespace

std::vector<TfliteSubgraph> read_subgraphs(const FlatTable& model, const OpenOptions& options) {
  std::vector<TfliteSubgraph> subgraphs;
  size_t tensor_count = 0;
  for (const FlatTable& table : model.tables(kSubgraphs)) {
    subgraphs.push_back({table, table.tables(kTensors), tensor_count});
    tensor_count += subgraphs.back().tensors.size();
    options.check_tensor_count(tensor_count);
  }
  return subgraphs;
}

std::string subgraphs_json(const std::vector<TfliteSubgraph>& subgraphs) {
  std::string text;
  JsonOutput output{text};
  JsonWriter json(output);
  json.StartArray();
  for (const TfliteSubgraph& subgraph : subgraphs) {
    json.StartObject();
    json.Key("name");
    write_json_string(json, subgraph.table.text(kSubgraphName));
    json.Key("first_tensor");
    json.Uint64(subgraph.first_tensor);
    json.Key("tensor_count");
    json.Uint64(subgraph.tensors.size());
    write_indices(json, "inputs", subgraph, kInputs);
    write_indices(json, "outputs", subgraph, kOutputs);
    json.EndObject();
  }
  json.EndArray();
  return text;
}

std::string signature_defs_json(const FlatTable& model,
                                const std::vector<TfliteSubgraph>& subgraphs) {
  std::string text;
  JsonOutput output{text};
  JsonWriter json(output);
  json.StartArray();
  for (const FlatTable& signature : model.tables(kSignatureDefs)) {
    const auto index = signature.number<uint32_t>(kSubgraphIndex);
    if (index >= subgraphs.size()) {
      fail_damaged("a signature def's subgraph_index is ", index, ", but there are ",
                   subgraphs.size(), " subgraphs");
    }
    json.StartObject();
    json.Key("key");
    write_json_string(json, signature.text(kSignatureKey));
    json.Key("subgraph");
    json.Uint(index);
    write_tensor_maps(json, "inputs", signature, kSignatureInputs, subgraphs[index]);
    write_tensor_maps(json, "outputs", signature, kSignatureOutputs, subgraphs[index]);
    json.EndObject();
  }
  json.EndArray();
  return text;
}

}  // namespace tb
