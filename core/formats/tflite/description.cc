#include "core/formats/tflite/description.h"

#include <deque>
#include <memory>

#include "core/kernels/copy.h"

namespace tb {
namespace {

using Numbers = TfliteDescription::Numbers;

// Converted, and aligned as the file's need not be.
class Converted {
 public:
  Converted(const Numbers& numbers, int32_t dtype) {
    Thread& thread = Thread::current();
    const Layout stored{&element_type(numbers.dtype), {&numbers.count, 1}};
    const Ref<Tensor> in_place = Tensor::wrap(thread, stored, const_cast<char*>(numbers.data),
                                              measure(stored).byte_size, nullptr, nullptr);
    tensor_ = clone_tensor(*in_place, element_type(dtype), {.saturate = dtype != TB_FLOAT32});
  }

  template <class Number>
  const Number* data() const {
    return tensor_->count() == 0 ? nullptr : reinterpret_cast<const Number*>(tensor_->data());
  }
  size_t size() const { return tensor_->count(); }

 private:
  Ref<Tensor> tensor_;
};

Quantization::Shared quantization_of(const TfliteDescription& description) {
  const Converted scales(description.scales, TB_FLOAT32);
  const Converted zero_points(description.zero_points, TB_INT64);
  return Quantization::make(
      {sizeof(TB_Quantization), scales.data<float>(), zero_points.data<int64_t>(), scales.size(),
       description.block_size, description.axis, 0},
      description.layout());
}

Sparsity::Shared sparsity_of(const TfliteDescription& description) {
  std::deque<Converted> lists;
  std::vector<TB_SparseLevel> levels;
  for (const TfliteDescription::Level& level : description.levels) {
    const Converted& segments = lists.emplace_back(level.segments, TB_INT32);
    const Converted& indices = lists.emplace_back(level.indices, TB_INT32);
    levels.push_back({level.format, level.dense_size, segments.data<int32_t>(), segments.size(),
                      indices.data<int32_t>(), indices.size()});
  }
  const TB_Sparsity given{sizeof given,
                          static_cast<int32_t>(levels.size()),
                          static_cast<int32_t>(description.block_map.size()),
                          description.traversal_order.data(),
                          description.block_map.data(),
                          levels.data()};
  return std::make_shared<const Sparsity>(given, description.layout());
}

std::variant<Attributes, Error> attributes_of(const TfliteDescription& description) {
  try {
    Attributes attributes;
    attributes.is_variable = description.is_variable;
    if (description.has_unknown_rank) attributes.signature = Signature::of_unknown_rank();
    if (!description.signature.empty()) {
      attributes.signature = Signature(description.signature, description.dims);
    }
    if (description.is_quantized) attributes.quantization = quantization_of(description);
    if (description.is_sparse) attributes.sparsity = sparsity_of(description);
    return attributes;
  } catch (const Error& error) {
    if (error.code() != TB_CODE_INVALID_ARGUMENT) throw;
    return Error(TB_CODE_DATA_LOSS, error.what());
  }
}

}  // namespace

int64_t TfliteDescription::number_count() const {
  int64_t count = scales.count + zero_points.count;
  for (const Level& level : levels) count += level.segments.count + level.indices.count;
  return count;
}

// Threads may race to work it out, since a lock held that long would block forks.
const Attributes& LazyAttributes::of(const TfliteDescription& description) const {
  const Outcome* outcome = outcome_.load();
  if (!outcome) {
    auto made = std::make_unique<const Outcome>(attributes_of(description));
    if (outcome_.compare_exchange_strong(outcome, made.get())) outcome = made.release();
  }
  if (const auto* problem = std::get_if<Error>(outcome)) throw Error(*problem);
  return std::get<Attributes>(*outcome);
}

}  // namespace tb
