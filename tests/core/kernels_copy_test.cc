// tests/oracle has the wide comparison with NumPy. These also run under the sanitizers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

#include "core/kernels/copy.h"
#include "core/memory/wrapped_storage.h"

namespace tb {
namespace {

using Bytes = std::vector<std::byte>;
using Numbers = std::vector<int64_t>;

class RandomCopies : public testing::Test {
 protected:
  int64_t below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  Numbers random_dims() {
    if (below(20) == 0) return {1 + below(150), 1 + below(150)};
    Numbers dims(below(5));
    for (int64_t& dim : dims) dim = 1 + below(5);
    return dims;
  }

  // Misaligned, and ending where its memory does, so that ASan sees an overrun.
  Ref<Tensor> random_tensor(const ElementType& type, const Numbers& dims) {
    Numbers strides;
    if (!type.is_packed() && below(4) != 0) {
      for (const int64_t dim : dims) strides.push_back((below(5) - 2) * (below(2) ? 1 : dim));
    }
    const Layout layout{&type, dims, strides};
    const Extent extent = measure(layout);
    const int64_t offset = below(8) - extent.begin;
    memories_.emplace_back(offset + extent.end);
    for (std::byte& byte : memories_.back()) byte = static_cast<std::byte>(random_());
    return Tensor::over(WrappedStorage::borrow(Thread::current(), memories_.back().data(),
                                               memories_.back().size(), false),
                        {layout, offset});
  }

  // Per channel or blockwise.
  Ref<Tensor> randomly_quantized(const Tensor& tensor) {
    const auto axis = static_cast<int32_t>(below(tensor.rank()));
    const int64_t dim = tensor.dims()[axis], block_size = below(6);
    std::vector<float> scales(
        block_size == 0 ? dim : tensor.count() / dim * ((dim - 1) / block_size + 1));
    for (float& scale : scales) scale = static_cast<float>(1 + below(1000)) / 1000;
    const TB_Quantization given{sizeof given, scales.data(), nullptr, scales.size(),
                                block_size,   axis,          0};
    const Attributes attributes{.quantization = Quantization::make(given, tensor.layout())};
    Description description = tensor.description();
    description.attributes = &attributes;
    return Tensor::over(share(tensor.storage()), description);
  }

  // Not a block type, which few dims would suit.
  const ElementType& random_type() {
    for (;;) {
      const ElementType& type = element_types()[random_() % element_types().size()];
      if (type.is_plain()) return type;
    }
  }

 private:
  std::mt19937 random_{1};
  std::vector<Bytes> memories_;
};

// The byte offset of the element at a row-major position.
int64_t offset_of(const Tensor& tensor, int64_t position) {
  int64_t offset = 0;
  for (size_t axis = tensor.rank(); axis-- > 0; position /= tensor.dims()[axis]) {
    offset += position % tensor.dims()[axis] * tensor.strides()[axis];
  }
  return offset * tensor.type().bytes();
}

Bytes memory_of(const Tensor& tensor) {
  const auto bytes = tensor.storage().host_bytes();
  return {bytes.begin(), bytes.end()};
}

// What the tensor's memory would hold if its first elements were stored one at a time.
Bytes memory_after_storing(const Tensor& tensor, const std::byte* values, int64_t count) {
  Bytes memory = memory_of(tensor);
  const int64_t size = tensor.type().bytes();
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(&memory[tensor.byte_offset() + offset_of(tensor, i)], values + i * size, size);
  }
  return memory;
}

Ref<Tensor> gather_one_at_a_time(const Tensor& tensor) {
  if (tensor.is_contiguous()) return share(tensor);
  Ref<Tensor> dense = Tensor::allocate(Thread::current(), {&tensor.type(), tensor.dims()});
  const int64_t size = tensor.type().bytes();
  for (int64_t i = 0; i < tensor.count(); ++i) {
    std::memcpy(dense->data() + i * size, tensor.data() + offset_of(tensor, i), size);
  }
  return dense;
}

TEST_F(RandomCopies, LayoutsDoNotChangeValues) {
  for (int round = 0; round < 2000; ++round) {
    const Numbers dims = random_dims();
    const Ref<Tensor> from = random_tensor(random_type(), dims);
    const bool same_type = below(4) == 0 || from->type().family == ElementType::Family::kComplex;
    const Ref<Tensor> to = random_tensor(same_type ? from->type() : random_type(), dims);
    SCOPED_TRACE(from->describe() + " to " + to->describe());

    const Ref<Tensor> values = clone_tensor(*gather_one_at_a_time(*from), to->type());
    if (to->type().is_packed()) {
      copy_tensor(*to, *from);
      Bytes read(to->byte_size());
      read_bytes(*to, read);
      ASSERT_EQ(read, Bytes(values->data(), values->data() + values->byte_size()));
    } else {
      const Bytes expected = memory_after_storing(*to, values->data(), to->count());
      copy_tensor(*to, *from);
      ASSERT_EQ(memory_of(*to), expected);
    }
  }
}

TEST_F(RandomCopies, ReadAndWriteStopAtTheLength) {
  for (int round = 0; round < 1000; ++round) {
    const Ref<Tensor> tensor = random_tensor(element_type(TB_INT32), random_dims());
    SCOPED_TRACE(tensor->describe());
    const int64_t count = below(tensor->count() + 1);
    Bytes bytes(count * 4);
    read_bytes(*tensor, bytes);
    ASSERT_TRUE(std::equal(bytes.begin(), bytes.end(), gather_one_at_a_time(*tensor)->data()));

    std::ranges::reverse(bytes);
    const Bytes expected = memory_after_storing(*tensor, bytes.data(), count);
    write_bytes(*tensor, bytes);
    ASSERT_EQ(memory_of(*tensor), expected);
  }
}

// Each piece must find its own scales, wherever in a row or a block it starts.
TEST_F(RandomCopies, RangesOfAQuantizedTensorMakeUpItsClone) {
  const ElementType& float32 = element_type(TB_FLOAT32);
  for (int round = 0; round < 300; ++round) {
    const Numbers dims{1 + below(4), 1 + below(9), 1 + below(90)};
    const Ref<Tensor> from = randomly_quantized(*random_tensor(element_type(TB_INT8), dims));
    SCOPED_TRACE(from->describe());
    const int64_t first = below(from->count()), count = 1 + below(from->count() - first);
    const Ref<Tensor> range = Tensor::allocate(Thread::current(), {&float32, {&count, 1}});
    copy_range(*range, *from, first, {});
    const Ref<Tensor> whole = clone_tensor(*from, float32);
    ASSERT_EQ(std::memcmp(range->data(), whole->data() + 4 * first, 4 * count), 0);
  }
}

TEST_F(RandomCopies, ThreadsDoNotChangeValues) {
  const Numbers dims{3, 601, 702};
  const Ref<Tensor> bytes = random_tensor(element_type(TB_INT8), {601, 702});
  const Numbers strides{0, 1, 601};
  const Ref<Tensor> dense = clone_tensor(*bytes, bytes->type());
  const Ref<Tensor> from =
      randomly_quantized(*Tensor::over(share(dense->storage()), {{&dense->type(), dims, strides}}));
  const Ref<Tensor> alone = clone_tensor(*from, element_type(TB_FLOAT32), {.max_threads = 1});
  const Ref<Tensor> shared = clone_tensor(*from, element_type(TB_FLOAT32));
  EXPECT_EQ(std::memcmp(shared->data(), alone->data(), alone->byte_size()), 0);

  const Ref<Tensor> packed_alone = clone_tensor(*alone, element_type(TB_INT4), {.max_threads = 1});
  const Ref<Tensor> packed = clone_tensor(*alone, element_type(TB_INT4));
  EXPECT_EQ(std::memcmp(packed->data(), packed_alone->data(), packed->byte_size()), 0);
}

template <class Call>
int32_t code_of(Call call) {
  try {
    call();
  } catch (const Error& error) {
    return error.code();
  }
  return TB_CODE_OK;
}

TEST(Copy, NeverTouchesADevice) {
  const int64_t dims[] = {4};
  const Layout layout{&element_type(TB_UINT8), dims};
  const Ref<Tensor> host = Tensor::allocate(Thread::current(), layout);
  constexpr Device kCuda{2, 0};
  const Ref<Tensor> device =
      Tensor::over(WrappedStorage::borrow_on(kCuda, false, nullptr, 0x1000, 4, false), {layout});
  Bytes bytes(4);
  EXPECT_EQ(code_of([&] { copy_tensor(*host, *device); }), TB_CODE_FAILED_PRECONDITION);
  EXPECT_EQ(code_of([&] { copy_tensor(*device, *host); }), TB_CODE_FAILED_PRECONDITION);
  EXPECT_EQ(code_of([&] { clone_tensor(*device, *layout.type); }), TB_CODE_FAILED_PRECONDITION);
  EXPECT_EQ(code_of([&] { read_bytes(*device, bytes); }), TB_CODE_FAILED_PRECONDITION);
  EXPECT_EQ(code_of([&] { write_bytes(*device, bytes); }), TB_CODE_FAILED_PRECONDITION);
}

}  // namespace
}  // namespace tb
