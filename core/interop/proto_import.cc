#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <cstring>
#include <string>
#include <vector>

#include "core/interop/proto.h"
#include "core/interop/proto_fields.h"
#include "core/kernels/copy.h"
#include "core/tensor/string_tensor.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

using namespace proto;
using protozero::pbf_reader;
using Wire = protozero::pbf_wire_type;

template <class... Pieces>
[[noreturn]] void fail_proto(const Pieces&... pieces) {
  fail(TB_CODE_DATA_LOSS, "the TensorProto's ", pieces...);
}

// Runs `read`, and blames `field` for what protozero cannot parse.
template <class Read>
auto reading(const char* field, Read read) {
  try {
    return read();
  } catch (const protozero::exception& error) {
    fail_proto(field, " is cut off or damaged: ", error.what());
  }
}

pbf_reader reader_of(std::string_view bytes) { return {bytes.data(), bytes.size()}; }

std::string_view take_bytes(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

// Of a field that is not repeated, the last value counts.
uint64_t last_number(std::string_view message, uint32_t field) {
  uint64_t number = 0;
  for (pbf_reader reader = reader_of(message); reader.next(field, Wire::varint);) {
    number = reader.get_uint64();
  }
  return number;
}

std::string_view last_bytes(std::string_view message, uint32_t field) {
  std::string_view bytes;
  for (pbf_reader reader = reader_of(message); reader.next(field, Wire::length_delimited);) {
    bytes = take_bytes(reader);
  }
  return bytes;
}

const ElementType& read_type(std::string_view proto) {
  // TensorFlow would take ONNX's last dim for the dtype, skip the rest, and give a scalar zero.
  if (reader_of(proto).next(kShape, Wire::varint)) {
    fail_proto("tensor_shape is a number, so this looks like ONNX's message, not TensorFlow's");
  }
  const auto dtype = static_cast<int32_t>(last_number(proto, kDtype));
  if (dtype == 0) fail_proto("dtype is missing");
  const ElementType* type = find_foreign_type(dtype, TB_SYSTEM_TENSORFLOW);
  if (!type || type->is_opaque()) {
    fail(TB_CODE_UNIMPLEMENTED, "tensorbuf cannot hold the values of the TensorProto's dtype ",
         dtype);
  }
  return *type;
}

// A shape that comes twice is merged, so its dims are joined.
AxisList read_dims(std::string_view proto) {
  AxisList dims;
  for (pbf_reader shapes = reader_of(proto); shapes.next(kShape, Wire::length_delimited);) {
    const std::string_view shape = take_bytes(shapes);
    if (last_number(shape, kUnknownRank) != 0) fail_proto("tensor_shape has an unknown rank");
    for (pbf_reader reader = reader_of(shape); reader.next(kDim, Wire::length_delimited);) {
      if (dims.size() == TB_MAX_RANK) {
        fail(TB_CODE_UNIMPLEMENTED, "the TensorProto's tensor_shape has a rank over the limit of ",
             int{TB_MAX_RANK});
      }
      dims.push_back(static_cast<int64_t>(last_number(take_bytes(reader), kSize)));
    }
  }
  return dims;
}

// A proto gives each packed value a byte.
const ElementType& unpacked(const ElementType& type) {
  return type.is_packed() ? element_type(TB_UINT8) : type;
}

int64_t count_of(const Layout& layout) {
  try {
    const int64_t count = measure(layout).count;
    // No other limit meets the dims beside a 0.
    if (count == 0) measure({&unpacked(*layout.type), layout.dims});
    return count;
  } catch (const Error& error) {
    fail_proto("tensor_shape is invalid: ", error.what());
  }
}

struct ValueField {
  uint32_t number;
  const char* name;
  Wire wire;  // of one value, when it is not packed
};

ValueField value_field(const ElementType& type) {
  // clang-format off
  switch (type.id) {
    case TB_FLOAT32: return {kFloatVal, "float_val", Wire::fixed32};
    case TB_FLOAT64: return {kDoubleVal, "double_val", Wire::fixed64};
    case TB_COMPLEX64: return {kScomplexVal, "scomplex_val", Wire::fixed32};
    case TB_COMPLEX128: return {kDcomplexVal, "dcomplex_val", Wire::fixed64};
    case TB_FLOAT16:
    case TB_BFLOAT16: return {kHalfVal, "half_val", Wire::varint};
    case TB_BOOL: return {kBoolVal, "bool_val", Wire::varint};
    case TB_INT64: return {kInt64Val, "int64_val", Wire::varint};
    case TB_UINT32: return {kUint32Val, "uint32_val", Wire::varint};
    case TB_UINT64: return {kUint64Val, "uint64_val", Wire::varint};
    default: break;
  }
  // clang-format on
  if (type.is_integer()) return {kIntVal, "int_val", Wire::varint};
  return {kFloat8Val, "float8_val", Wire::length_delimited};
}

// One value's encoding is also that of a packed run of one.
std::string_view take_run(pbf_reader& reader) {
  if (reader.has_wire_type(Wire::length_delimited)) return take_bytes(reader);
  const char* start = reader.data().data();
  reader.skip();
  return {start, reader.data().data()};
}

// The values of a typed field, each in `width` bytes.
std::string read_values(std::string_view proto, const ValueField& field, size_t width) {
  if (field.number == kFloat8Val) return std::string(last_bytes(proto, kFloat8Val));
  std::string values;
  for (pbf_reader reader = reader_of(proto); reader.next(field.number);) {
    if (!reader.has_wire_type(field.wire) && !reader.has_wire_type(Wire::length_delimited)) {
      reader.skip();  // protobuf takes it for an unknown field
      continue;
    }
    const std::string_view run = take_run(reader);
    if (field.wire != Wire::varint) {
      if (run.size() % (field.wire == Wire::fixed32 ? 4 : 8) != 0) {
        fail_proto(field.name, " ends within a number");
      }
      values += run;
      continue;
    }
    for (const char *next = run.data(), *end = next + run.size(); next != end;) {
      uint64_t value = protozero::decode_varint(&next, end);
      if (field.number == kBoolVal) value = value != 0 ? 1 : 0;
      values.append(reinterpret_cast<const char*>(&value), width);
    }
  }
  return values;
}

class Decoder {
 public:
  Decoder(std::string_view proto, size_t max_implied_bytes)
      : proto_(proto),
        max_implied_bytes_(max_implied_bytes),
        type_(read_type(proto)),
        dims_(reading("tensor_shape", [&] { return read_dims(proto); })),
        count_(count_of({&type_, dims_})),
        content_(count_ == 0 ? "" : last_bytes(proto, kTensorContent)) {}

  Ref<Tensor> decode() const {
    if (type_.is_string()) {
      return make_strings({{&type_, dims_}},
                          content_.empty() ? listed_strings() : joined_strings());
    }
    const ElementType& wide = unpacked(type_);
    Ref<Tensor> values = content_.empty() ? listed_values(wide) : content_values(wide);
    if (!type_.is_packed()) return values;
    return bitcast(*clone_tensor(*values, bits_of_packed(type_)), type_);
  }

 private:
  void check_implied(int64_t given, uint64_t bytes_each, const char* field) const {
    if (static_cast<__uint128_t>(count_ - given) * bytes_each <= max_implied_bytes_) return;
    fail(TB_CODE_RESOURCE_EXHAUSTED, "the TensorProto's tensor_shape ", Ints(dims_), " has ",
         count_, " elements, but its ", field, " has ", given, "; the rest would take more than ",
         max_implied_bytes_, " bytes (max_implied_bytes)");
  }

  Ref<Tensor> content_values(const ElementType& type) const {
    if (std::ssize(content_) != count_ * type.bytes()) {
      fail_proto("tensor_content has ", content_.size(), " bytes, but ",
                 describe_shape({&type_, dims_}), " needs ", count_ * type.bytes());
    }
    if (type.id == TB_BOOL &&
        std::ranges::any_of(content_, [](uint8_t byte) { return byte > 1; })) {
      fail_proto("tensor_content has a bool that is neither 0 nor 1");
    }
    Ref<Tensor> tensor = Tensor::allocate(Thread::current(), {&type, dims_});
    std::memcpy(tensor->data(), content_.data(), content_.size());
    return tensor;
  }

  Ref<Tensor> listed_values(const ElementType& type) const {
    const ValueField field = value_field(type_);
    const int64_t width = type.bytes();
    const std::string values =
        count_ == 0 ? "" : reading(field.name, [&] { return read_values(proto_, field, width); });
    const int64_t given = std::min(std::ssize(values) / width, count_);
    check_implied(given, width, field.name);
    Ref<Tensor> tensor =
        Tensor::allocate(Thread::current(), {&type, dims_}, {}, {.zeroed = given == 0});
    if (given == 0) return tensor;
    std::byte* const last = tensor->data() + (given - 1) * width;
    std::memcpy(tensor->data(), values.data(), given * width);
    // The last value repeats, in a run that doubles.
    const int64_t run_size = (count_ - given + 1) * width;
    for (int64_t done = width; done < run_size; done *= 2) {
      std::memcpy(last + done, last, std::min(done, run_size - done));
    }
    return tensor;
  }

  // Each string's length, and then all their bytes.
  std::vector<std::string_view> joined_strings() const {
    std::vector<uint64_t> lengths;
    const char* next = content_.data();
    const char* const end = next + content_.size();
    reading("tensor_content", [&] {
      while (std::ssize(lengths) < count_) lengths.push_back(protozero::decode_varint(&next, end));
    });
    std::vector<std::string_view> strings;
    for (const uint64_t length : lengths) {
      if (length > static_cast<size_t>(end - next)) {
        fail_proto("tensor_content ends within string ", strings.size());
      }
      strings.emplace_back(std::exchange(next, next + length), length);
    }
    if (next != end) fail_proto("tensor_content has ", end - next, " bytes after its last string");
    return strings;
  }

  std::vector<std::string_view> listed_strings() const {
    std::vector<std::string_view> strings;
    pbf_reader reader = reader_of(proto_);
    while (std::ssize(strings) < count_ && reader.next(kStringVal, Wire::length_delimited)) {
      strings.push_back(take_bytes(reader));
    }
    const std::string_view last = strings.empty() ? "" : strings.back();
    check_implied(std::ssize(strings), sizeof(int64_t) + last.size(), "string_val");
    strings.resize(count_, last);
    return strings;
  }

  std::string_view proto_;
  size_t max_implied_bytes_;
  const ElementType& type_;
  AxisList dims_;
  int64_t count_;
  std::string_view content_;
};

}  // namespace

Ref<Tensor> decode_tensor_proto(std::string_view proto, size_t max_implied_bytes) {
  return reading("encoding", [&] { return Decoder(proto, max_implied_bytes).decode(); });
}

}  // namespace tb
