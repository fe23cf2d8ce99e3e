// The targets that parse bytes. See Opening::repairs() for the two forms of a file's input.
// One that loses its signature is dropped, so that each corpus keeps to its own format.
#include <cstdlib>

#include "tests/capi/gguf.h"
#include "tests/capi/model_files.h"
#include "tests/fuzz/opening.h"
#include "tests/fuzz/targets.h"

namespace fuzz {
namespace {

using test::bytes_of;

// Bytes for whatever a mutated header has come to need. They are valid UTF-32 too.
std::string padded(std::string_view data) {
  static const std::string padding = [] {
    std::string bytes;
    for (uint32_t code = 0; code < 256; ++code) bytes += bytes_of(code * 77);
    return bytes;
  }();
  return std::string(data) + padding;
}

// Where a safetensors header says that the data ends.
size_t data_size(const std::string& header) {
  size_t size = 0;
  for (Input rest(header); rest.until("data_offsets"), rest.until(","), !rest.empty();) {
    size = std::max(size, std::strtoul(std::string(rest.until("]")).c_str(), nullptr, 10));
  }
  return size;
}

// From the header's line and the data.
std::string repaired_npy(Input input) {
  const std::string header = std::string(input.until("\n")) + "\n";
  return std::string("\x93NUMPY\2") + '\0' + bytes_of(static_cast<uint32_t>(header.size())) +
         header + padded(input.rest());
}

// From members that end in "PK": a byte of choices, a line for the name, and an npy file's input.
std::string repaired_npz(Input input) {
  std::vector<test::ZipMember> members;
  while (!input.empty() && members.size() < 4) {
    Input member(input.until("PK"));
    const uint8_t choices = member.number();
    members.push_back({.name = std::string(member.until("\n")),
                       .content = repaired_npy(member),
                       .method = static_cast<uint16_t>(choices & Z_DEFLATED),
                       .zip64 = (choices & 1) != 0});
  }
  return test::zip(members);
}

// Shards for an index to name, in a folder of their own, and one file that is out of its reach.
class Shards {
 public:
  Shards() {
    const auto shard = [](const std::string& name) {
      return test::safetensors(R"({"__metadata__":{"format":"pt"},")" + name +
                                   R"(":{"dtype":"I16","shape":[2],"data_offsets":[0,4]},)"
                                   R"("w":{"dtype":"U8","shape":[],"data_offsets":[4,5]}})",
                               "12345");
    };
    std::filesystem::create_directories(folder_.path("model/sub"));
    folder_.write("outside", shard("secret"));
    folder_.write("model/a", shard("x"));
    folder_.write("model/sub/b", shard("y"));
    folder_.write("model/cut", shard("z").substr(0, 40));
    folder_.write("model/g", test::gguf::sample());
    folder_.write("model/n", test::zip({{"x.npy", test::npy("'>i2'", "2,", "1234"), Z_DEFLATED}}));
  }

  // Gives the index's path. Replacing a file's bytes would make some file systems flush them.
  std::string write_index(std::string_view bytes) const {
    std::filesystem::remove(folder_.path("model/index"));
    return folder_.write("model/index", bytes);
  }

 private:
  test::TempFolder folder_;
};

void tflite_strings(Input input) {
  tensorbuf::Dims dims(input.below(3));
  for (int64_t& dim : dims) dim = input.number();
  const std::string_view bytes = input.rest();
  TB_Tensor handle = 0;
  if (!accepted(TB_FromTFLiteStrings(dims.data(), static_cast<int32_t>(dims.size()), bytes.data(),
                                     bytes.size(), &handle),
                {TB_CODE_DATA_LOSS})) {
    return;
  }
  const Tensor tensor = Tensor::adopt(handle);
  check_tensor(tensor);
  EXPECT(tensor.dims() == dims && bytes.starts_with(text_of(tensor.to_tflite_strings())));
}

}  // namespace

// Repaired from the header, a NUL and the data. The format has no signature, so this target also
// covers telling the formats apart.
void safetensors(Input input) {
  const Opening opening(input);
  if (!opening.repairs()) return opening.check_bytes(input.rest());
  const std::string header(input.until({"\0", 1}));
  opening.check_bytes(test::safetensors(header, padded(input.rest()).substr(0, data_size(header))));
}

// An index has nothing to repair, so that choice means a byte order mark instead.
void shard_index(Input input) {
  static const Shards shards;
  const Opening opening(input);
  const std::string index = std::string("\n      {").append(input.rest());
  const tensorbuf::File file =
      opening.check_path(shards.write_index((opening.repairs() ? "\xEF\xBB\xBF" : "") + index));
  EXPECT(!file || (is_json(index) && is_utf8(index) && file.index_of("secret") == -1));
}

void npy(Input input) {
  const Opening opening(input);
  if (opening.repairs()) return opening.check_bytes(repaired_npy(input));
  if (input.has("\x93NUMPY")) opening.check_bytes(input.rest());
}

void npz(Input input) {
  const Opening opening(input);
  if (opening.repairs()) return opening.check_bytes(repaired_npz(input));
  if (input.has("PK")) opening.check_bytes(input.rest());
}

// Repaired from what follows the signature and the version.
void gguf(Input input) {
  const Opening opening(input);
  if (opening.repairs()) return opening.check_bytes("GGUF" + bytes_of(3) + padded(input.rest()));
  if (input.has("GGUF")) opening.check_bytes(input.rest());
}

// A model has nothing to repair, so that choice means the data of a string tensor instead.
void tflite(Input input) {
  const Opening opening(input);
  if (opening.repairs()) return tflite_strings(input);
  if (input.has("TFL3", 4)) opening.check_bytes(input.rest());
}

// Repaired from a pickle, whose storages are "0" and "1". Its first byte says how it is packed.
void pytorch(Input input) {
  const Opening opening(input);
  if (!opening.repairs()) return opening.check_bytes(input.rest());
  const uint8_t packing = input.number();
  const std::string pickle(input.rest());
  opening.check_bytes((packing & 1) != 0 ? test::pytorch::legacy(pickle)
                                         : test::pytorch::archive(pickle, packing & Z_DEFLATED));
}

// Repaired from a graph, in a folder with the files that an index may name.
void onnx(Input input) {
  static const Shards shards;
  const Opening opening(input);
  if (!opening.repairs()) return opening.check_bytes("\x08\x09" + std::string(input.rest()));
  opening.check_path(shards.write_index(test::onnx::field(1, 9) +
                                        test::onnx::field(7, std::string(input.rest()))));
}

void tensor_proto(Input input) {
  const size_t max_implied_bytes = size_t{1} << input.below(16);
  const std::string_view bytes = input.rest();
  TB_Tensor handle = 0;
  if (!accepted(TB_FromTensorProto(bytes.data(), bytes.size(), max_implied_bytes, &handle),
                {TB_CODE_DATA_LOSS, TB_CODE_UNIMPLEMENTED, TB_CODE_RESOURCE_EXHAUSTED})) {
    return;
  }
  const Tensor tensor = Tensor::adopt(handle);
  // No given value grows more than a varint of one byte that becomes a string's offset.
  EXPECT(static_cast<size_t>(tensor.byte_size()) <= max_implied_bytes + 8 * bytes.size());
  if (!check_tensor(tensor)) return;
  const tensorbuf::Buffer again = tensor.to_proto();
  expect_same_values(Tensor::from_proto(again->data, again->length, 1), tensor);
}

}  // namespace fuzz
