#include "core/formats/tflite/tensor.h"

#include <algorithm>
#include <array>

#include "core/formats/common/byte_reader.h"
#include "core/formats/common/stored_tensor.h"

namespace tb {
namespace {

using Field = FlatTable::Field;
using Numbers = TfliteDescription::Numbers;

// Tensor
constexpr Field kShape{0, "a tensor's shape"};
constexpr Field kType{1, "a tensor's type"};
constexpr Field kBuffer{2, "a tensor's buffer"};
constexpr Field kName{3, "a tensor's name"};
constexpr Field kQuantization{4, "a tensor's quantization"};
constexpr Field kIsVariable{5, "is_variable"};
constexpr Field kSparsity{6, "a tensor's sparsity"};
constexpr Field kShapeSignature{7, "shape_signature"};
constexpr Field kHasRank{8, "has_rank"};
constexpr Field kExternalBuffer{10, "external_buffer"};
// QuantizationParameters
constexpr Field kScale{2, "quantization.scale"};
constexpr Field kZeroPoint{3, "quantization.zero_point"};
constexpr Field kDetailsType{4, "quantization.details_type"};
constexpr Field kDetails{5, "quantization.details"};
constexpr Field kQuantizedDimension{6, "quantization.quantized_dimension"};
enum DetailsType : uint8_t { kNoDetails, kCustom, kBlockwise, kMultiAxis };
// BlockwiseQuantization
constexpr Field kScales{0, "quantization.details.scales"};
constexpr Field kZeroPoints{1, "quantization.details.zero_points"};
constexpr Field kBlockSize{2, "quantization.details.block_size"};
constexpr Field kBlockShape{3, "quantization.details.block_shape"};
// SparsityParameters
constexpr Field kTraversalOrder{0, "sparsity.traversal_order"};
constexpr Field kBlockMap{1, "sparsity.block_map"};
constexpr Field kDimMetadata{2, "sparsity.dim_metadata"};
// DimensionMetadata
constexpr Field kFormat{0, "dim_metadata.format"};
constexpr Field kDenseSize{1, "dim_metadata.dense_size"};
constexpr Field kArraySegments{3, "dim_metadata.array_segments"};
constexpr Field kArrayIndices{5, "dim_metadata.array_indices"};

Numbers numbers_in(const FlatTable& table, Field field, int32_t dtype) {
  const int64_t item_size = element_type(dtype).bytes();
  const std::string_view bytes = table.vector(field, item_size);
  return {dtype, bytes.data(), std::ssize(bytes) / item_size};
}

std::vector<int64_t> read_dims(const FlatTable& tensor, Field field) {
  const std::vector<int32_t> dims = tensor.ints(field);
  if (dims.size() > TB_MAX_RANK) {
    fail(TB_CODE_UNIMPLEMENTED, field.name, " has rank ", dims.size(), ", over the limit of ",
         int{TB_MAX_RANK});
  }
  return {dims.begin(), dims.end()};
}

// Only the type, the dims and the data.
TfliteTensor read_values(const FlatTable& table, const TfliteScope& scope) {
  const int code = table.number<uint8_t>(kType);
  const ElementType* type = find_foreign_type(code, TB_SYSTEM_TFLITE_SCHEMA);
  if (!type) fail(TB_CODE_UNIMPLEMENTED, "its type, ", code, ", is unknown");
  if (table.number<uint32_t>(kExternalBuffer) != 0) {
    fail(TB_CODE_UNIMPLEMENTED, "its external_buffer puts its data in another file");
  }
  TfliteTensor tensor;
  TfliteDescription& description = tensor.description;
  description.dtype = type->id;
  description.dims = read_dims(table, kShape);
  description.is_sparse = static_cast<bool>(table.table(kSparsity));
  const int64_t size =
      with_context([] { return "its shape"; }, [&] { return stored_size(description.layout()); });

  const auto buffer = table.number<uint32_t>(kBuffer);
  if (buffer == 0) return tensor;
  if (buffer >= scope.buffers.size()) {
    fail_damaged("its buffer, ", buffer, ", is not among the model's ", scope.buffers.size());
  }
  const std::string_view data = scope.buffers[buffer];
  // Some writers give every tensor a vector for data, and leave it empty unless it is a constant.
  const bool needs_bytes = type->is_string() || (size > 0 && !description.is_sparse);
  if ((data.empty() && needs_bytes) || type->is_opaque()) return tensor;
  if (!type->is_string() && !description.is_sparse && std::ssize(data) < size) {
    fail_damaged("its buffer has ", data.size(), " bytes, but its shape, ",
                 describe_shape(description.layout()), ", needs ", size);
  }
  tensor.data = data;
  return tensor;
}

// Blockwise parameters are the values of other tensors.
Numbers read_parameters(const FlatTable& details, Field field, const TfliteDescription& owner,
                        const TfliteScope& scope) {
  const auto index = details.number<int32_t>(field);
  if (index < 0 || index >= std::ssize(scope.tensors)) {
    fail_damaged(field.name, " is ", index, ", but the subgraph has ", scope.tensors.size(),
                 " tensors");
  }
  try {
    const auto [parameters, data] = read_values(scope.tensors[index], scope);
    const Layout layout = parameters.layout();
    if (!data.data() || parameters.is_sparse) {
      fail(TB_CODE_UNIMPLEMENTED, "it is not a dense constant");
    }
    const bool are_scales = field.id == kScales.id;
    if (are_scales ? layout.type->family != ElementType::Family::kFloat
                   : !layout.type->is_integer()) {
      fail_damaged("it cannot be of ", layout.type->name);
    }
    if (!owner.dims.empty() && layout.dims.size() == owner.dims.size() &&
        !std::equal(owner.dims.begin(), owner.dims.end() - 1, layout.dims.begin())) {
      fail_damaged("its shape ", layout.dims, " is not for blocks along the last axis");
    }
    return {parameters.dtype, data.data(), measure(layout).count};
  } catch (const FlatBufferError&) {
    throw;
  } catch (const Error& error) {
    fail(error.code(), field.name, " names tensor ", index, ": ", error.what());
  }
}

void check_zero_point_count(const TfliteDescription& description, Field field) {
  if (description.zero_points.count == description.scales.count) return;
  fail_damaged(field.name, " has ", description.zero_points.count, " numbers, but there are ",
               description.scales.count, " scales");
}

void read_blockwise(const FlatTable& details, const TfliteScope& scope,
                    TfliteDescription& description) {
  if (!details.ints(kBlockShape).empty()) {
    fail(TB_CODE_UNIMPLEMENTED, kBlockShape.name, " is set, but only block_size is read");
  }
  // Converters leave quantized_dimension at 0, and the kernels' blocks run along the last axis.
  const auto last_axis = static_cast<int32_t>(description.dims.size()) - 1;
  if (description.axis != 0 && description.axis != last_axis) {
    fail(TB_CODE_UNIMPLEMENTED, kQuantizedDimension.name, " is ", description.axis,
         ", but blocks run along the last axis");
  }
  description.is_quantized = true;
  description.axis = last_axis;
  description.block_size = details.number<int32_t>(kBlockSize);
  if (description.block_size <= 0) fail_damaged(kBlockSize.name, " is ", description.block_size);
  description.scales = read_parameters(details, kScales, description, scope);
  if (details.number<int32_t>(kZeroPoints) == -1) return;
  description.zero_points = read_parameters(details, kZeroPoints, description, scope);
  check_zero_point_count(description, kZeroPoints);
}

void read_affine(const FlatTable& quantization, TfliteDescription& description) {
  const Numbers scales = numbers_in(quantization, kScale, TB_FLOAT32);
  if (scales.count == 0) return;
  description.is_quantized = true;
  description.scales = scales;
  const Numbers zero_points = numbers_in(quantization, kZeroPoint, TB_INT64);
  // TensorFlow Lite Micro's tools cut a list of zeros down to one.
  if (zero_points.count != 1 || ByteReader({zero_points.data, 8}).number<int64_t>() != 0) {
    description.zero_points = zero_points;
    check_zero_point_count(description, kZeroPoint);
  }
  // An old converter gave a bias the axis of its weights.
  if (description.dims.size() <= 1) description.axis = 0;
  if (description.axis < 0 ||
      (description.axis > 0 && description.axis >= std::ssize(description.dims))) {
    fail_damaged(kQuantizedDimension.name, " is ", description.axis, ", but the rank is ",
                 description.dims.size());
  }
}

void read_quantization(const FlatTable& quantization, const TfliteScope& scope,
                       TfliteDescription& description) {
  description.axis = quantization.number<int32_t>(kQuantizedDimension);
  const int type = quantization.number<uint8_t>(kDetailsType);
  if (type == kNoDetails) return read_affine(quantization, description);
  if (type == kBlockwise) return read_blockwise(quantization.table(kDetails), scope, description);
  fail(TB_CODE_UNIMPLEMENTED, kDetails.name, " is ",
       type == kCustom      ? "custom"
       : type == kMultiAxis ? "multi-axis"
                            : concat("of the unknown type ", type),
       ", which tensorbuf cannot hold");
}

// A union, whose type is in the field before it, of tables that hold only a vector.
Numbers read_index_vector(const FlatTable& level, Field field) {
  constexpr std::array kTypes{TB_INT32, TB_UINT16, TB_UINT8};
  const size_t type = level.number<uint8_t>({field.id - 1, field.name});
  if (type == 0 || type > kTypes.size())
    fail_damaged(field.name, " is missing, or of no known type");
  return numbers_in(level.table(field), {0, field.name}, kTypes[type - 1]);
}

void read_sparsity(const FlatTable& sparsity, TfliteDescription& description) {
  description.traversal_order = sparsity.ints(kTraversalOrder);
  description.block_map = sparsity.ints(kBlockMap);
  for (const FlatTable& table : sparsity.tables(kDimMetadata)) {
    TfliteDescription::Level level{table.number<uint8_t>(kFormat),
                                   table.number<int32_t>(kDenseSize)};
    if (level.format == TB_SPARSE_LEVEL_CSR) {
      level.segments = read_index_vector(table, kArraySegments);
      level.indices = read_index_vector(table, kArrayIndices);
    }
    description.levels.push_back(level);
  }
  const size_t level_count = description.dims.size() + description.block_map.size();
  if (description.levels.size() != level_count ||
      description.traversal_order.size() != level_count) {
    fail_damaged(kDimMetadata.name, " has ", description.levels.size(),
                 " entries and traversal_order ", description.traversal_order.size(),
                 ", but the shape and block_map make ", level_count, " levels");
  }
  if (description.block_map.size() > description.dims.size()) {
    fail_damaged(kBlockMap.name, " has more entries than the shape");
  }
}

}  // namespace

std::string_view tflite_tensor_name(const FlatTable& tensor) { return tensor.text(kName); }

bool tflite_tensor_has_rank(const FlatTable& tensor) {
  return tensor.number<uint8_t>(kHasRank) != 0;
}

TfliteTensor read_tflite_tensor(const FlatTable& table, const TfliteScope& scope) {
  TfliteTensor tensor = read_values(table, scope);
  TfliteDescription& description = tensor.description;
  const bool is_constant = tensor.data.data() != nullptr;
  description.signature = read_dims(table, kShapeSignature);
  description.has_unknown_rank = scope.marks_ranks && !tflite_tensor_has_rank(table) &&
                                 description.dims.empty() && !is_constant;
  description.is_variable = table.number<uint8_t>(kIsVariable) != 0;
  if (description.is_variable && is_constant) {
    fail_damaged("is_variable is set, but its buffer has data");
  }
  // Converters leave scales on floats, bools and strings, where they mean nothing.
  if (description.layout().type->is_integer()) {
    read_quantization(table.table(kQuantization), scope, description);
  }
  if (description.is_sparse) {
    if (!is_constant) fail_damaged("it has sparsity, but its buffer has no data");
    read_sparsity(table.table(kSparsity), description);
  }
  return tensor;
}

}  // namespace tb
