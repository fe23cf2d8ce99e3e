#include "tests/abi/faults/tflite_sample.h"

#include <flatbuffers/flatbuffers.h>

#include <cstdint>
#include <map>
#include <vector>

#include "tests/capi/files.h"

namespace test {
namespace {

using Offset = flatbuffers::Offset<void>;

enum TensorType { kFloat32 = 0, kString = 5, kInt8 = 9 };

class Builder {
 public:
  // The keys are fields' numbers. A narrow number is the low end of a wide one.
  Offset table(const std::map<int, Offset>& offsets, const std::map<int, int32_t>& numbers = {}) {
    const auto start = builder_.StartTable();
    for (const auto& [field, offset] : offsets) builder_.AddOffset(place_of(field), offset);
    for (const auto& [field, number] : numbers) builder_.AddElement(place_of(field), number, 0);
    return builder_.EndTable(start);
  }

  template <class T>
  Offset list(std::initializer_list<T> items) {
    return builder_.CreateVector(items.begin(), items.size()).Union();
  }

  Offset text(const std::string& bytes) { return builder_.CreateString(bytes).Union(); }

  std::string finish(Offset model) {
    builder_.Finish(model, "TFL3");
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  static flatbuffers::voffset_t place_of(int field) {
    return flatbuffers::FieldIndexToOffset(field);
  }

  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

std::string tflite_sample() {
  Builder b;
  const Offset shape = b.list({2, 3});
  const Offset quantization = b.table({{2, b.list({1.F, 2.F})}, {3, b.list<int64_t>({0, 0})}});
  const Offset csr =
      b.table({{3, b.table({{0, b.list({0, 1, 2})}})}, {5, b.table({{0, b.list({0, 2})}})}},
              {{0, 1}, {2, 1}, {4, 1}});
  const Offset sparsity = b.table({{0, b.list({0, 1})}, {2, b.list({b.table({}, {{1, 2}}), csr})}});
  const Offset tensors = b.list(
      {b.table({{0, shape}, {3, b.text("quantized")}, {4, quantization}}, {{1, kInt8}, {2, 1}}),
       b.table({{0, shape}, {3, b.text("sparse")}, {6, sparsity}}, {{1, kInt8}, {2, 2}}),
       b.table({{0, b.list({1})}, {3, b.text("strings")}}, {{1, kString}, {2, 3}}),
       b.table({{0, shape}, {3, b.text("input")}, {7, b.list({-1, 3})}}, {{1, kFloat32}})});
  const Offset subgraph = b.table({{0, tensors}, {1, b.list({3})}, {4, b.text("main")}});
  const auto buffer = [&](const std::string& bytes) { return b.table({{0, b.text(bytes)}}); };
  const Offset buffers = b.list({b.table({}), buffer("123456"), buffer("12"),
                                 buffer(bytes_of<int32_t[3]>({1, 12, 15}) + "abc")});
  const Offset inputs = b.list({b.table({{0, b.text("x")}}, {{1, 3}})});
  const Offset signatures = b.list({b.table({{0, inputs}, {2, b.text("serve")}})});
  return b.finish(b.table(
      {{2, b.list({subgraph})}, {3, b.text("a sample")}, {4, buffers}, {7, signatures}}, {{0, 3}}));
}

}  // namespace test
