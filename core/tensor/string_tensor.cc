#include "core/tensor/string_tensor.h"

#include <algorithm>
#include <cstring>
#include <string>

namespace tb {
namespace {

constexpr int64_t kOffsetBytes = sizeof(int64_t);

int64_t offsets_size(int64_t count) { return (count + 1) * kOffsetBytes; }

int64_t stored_count(const Tensor& tensor) {
  const std::optional<int64_t> count =
      tensor.attributes() ? tensor.attributes()->stored_strings : std::nullopt;
  if (!count) {
    fail(TB_CODE_FAILED_PRECONDITION, describe_shape(tensor.layout()), " does not hold strings");
  }
  return *count;
}

size_t total_size(std::span<const std::string_view> strings) {
  size_t total = 0;
  for (const std::string_view string : strings) {
    if (string.size() > kMaxBytes - total) fail_argument("the strings' lengths overflow");
    total += string.size();
  }
  return total;
}

// The strings fit, and lie elsewhere.
void encode(std::span<const std::string_view> strings, std::byte* offsets) {
  fill_strings(offsets, std::ssize(strings), [&](int64_t index, char* room) {
    return strings[index].copy(room, strings[index].size());
  });
}

}  // namespace

StringReader::StringReader(const Tensor& tensor) : tensor_(tensor) {
  const int64_t skipped = offsets_size(stored_count(tensor));
  const std::span<const std::byte> bytes = tensor.storage().host_bytes();
  offsets_ = bytes.data();
  room_ = {reinterpret_cast<const char*>(offsets_ + skipped), bytes.size() - skipped};
}

std::string_view StringReader::at(int64_t index) const {
  int64_t position = index;
  if (!tensor_.is_contiguous()) {
    position = 0;
    int64_t rest = index;
    for (int32_t axis = tensor_.rank(); axis-- > 0; rest /= tensor_.dims()[axis]) {
      position += rest % tensor_.dims()[axis] * tensor_.strides()[axis];
    }
  }
  int64_t range[2];
  std::memcpy(range, first_offset() + position * kOffsetBytes, sizeof range);
  const auto [begin, end] = range;
  if (begin < 0 || begin > end || end > std::ssize(room_)) {
    fail(TB_CODE_DATA_LOSS, "the offsets of string ", index, " are spoiled: ", begin, " to ", end,
         " in a room of ", room_.size(), " bytes");
  }
  return {room_.data() + begin, static_cast<size_t>(end - begin)};
}

std::vector<std::string_view> StringReader::all() const {
  std::vector<std::string_view> strings(tensor_.count());
  for (int64_t i = 0; i < tensor_.count(); ++i) strings[i] = at(i);
  return strings;
}

int64_t string_capacity(const Tensor& tensor) {
  return tensor.byte_size() - offsets_size(stored_count(tensor));
}

Ref<Tensor> allocate_strings(const Description& description, size_t capacity,
                             AllocateOptions options) {
  const Layout layout{description.layout.type, description.layout.dims};
  Attributes attributes = description.attributes ? *description.attributes : Attributes{};
  const int64_t count = measure(layout).count;
  attributes.stored_strings = count;
  if (capacity > kMaxBytes) fail_allocation(capacity, kMinAlignment);
  options.zeroed = true;
  return Tensor::over(allocate_storage(Thread::current(), offsets_size(count) + capacity, options),
                      {layout, 0, description.name, description.read_only, &attributes});
}

Ref<Tensor> make_strings(const Description& description, std::span<const std::string_view> strings,
                         AllocateOptions options, size_t least_capacity) {
  Ref<Tensor> tensor =
      allocate_strings(description, std::max(total_size(strings), least_capacity), options);
  encode(strings, tensor->storage().data());
  return tensor;
}

void check_strings_writable(const Tensor& tensor) {
  const int64_t count = stored_count(tensor);
  tensor.check_writable();
  if (tensor.count() != count || !tensor.is_contiguous()) {
    fail(TB_CODE_FAILED_PRECONDITION, "strings are written all at once, but ", tensor.describe(),
         " is a view that leaves out or reorders some");
  }
}

void write_strings(const Tensor& tensor, std::span<const std::string_view> strings) {
  check_strings_writable(tensor);
  const std::span<std::byte> bytes = tensor.storage().host_bytes();
  const size_t size = total_size(strings);
  if (size > static_cast<size_t>(string_capacity(tensor))) {
    fail(TB_CODE_OUT_OF_RANGE, "the strings take ", size, " bytes, but the tensor has room for ",
         string_capacity(tensor));
  }
  const auto lies_within = [&](std::string_view string) {
    return overlap(std::as_bytes(std::span(string)), bytes);
  };
  if (std::ranges::none_of(strings, lies_within)) return encode(strings, bytes.data());
  const Ref<Tensor> staged = make_strings({tensor.layout()}, strings);
  std::ranges::copy(staged->storage().host_bytes(), bytes.begin());
}

}  // namespace tb
