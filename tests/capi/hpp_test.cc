// The C++ wrapper: ownership, typed access, and that each method reaches its C function.
#include "tensorbuf/tensorbuf.hpp"

#include <memory>

#include "tests/capi/files.h"
#include "tests/capi/foreign.h"
#include "tests/capi/support.h"

namespace {

namespace tb = tensorbuf;
using Catch::Contains;
using test::Ints;
using test::NoLeaks;

Ints values_of(const tb::Tensor& tensor) {
  Ints values(tensor.element_count());
  tensor.read(values.data(), tensor.byte_size());
  return values;
}

tb::Tensor counting(const tb::Dims& dims) { return tb::Tensor::adopt(test::counting(dims).take()); }

}  // namespace

TEST_CASE_METHOD(NoLeaks, "C++ copies share a tensor, and the last one frees it") {
  test::Lender lender;
  auto first =
      tb::Tensor::wrap(TB_INT32, {4}, lender.memory.data(), 16, lender.deallocate, &lender);
  tb::Tensor second;
  second = first;
  CHECK(second.handle() != first.handle());
  CHECK(second.shares_root(first.storage()));
  CHECK_FALSE(first.is_only_reference());

  first.reset();
  CHECK_FALSE(first);
  CHECK(first.data() == nullptr);
  CHECK(first.dtype() == -1);
  first = std::move(second);
  CHECK(first.base<int32_t>() == lender.memory.data());
  CHECK(first.is_only_reference());
  CHECK(lender.returns == 0);
  first = {};
  CHECK(lender.returns == 1);
}

TEST_CASE_METHOD(NoLeaks, "C++ assignment survives a deallocator that destroys its source") {
  auto* source = new tb::Tensor(counting({3}));
  const auto delete_source = [](void*, size_t, void* arg) { delete static_cast<tb::Tensor*>(arg); };
  auto target = tb::Tensor::wrap(TB_UINT8, {0}, nullptr, 0, delete_source, source);
  target = *source;
  CHECK(target.base<int32_t>()[2] == 2);
}

TEST_CASE_METHOD(NoLeaks, "C++ adopts, retains and detaches raw handles of its own kind") {
  test::Handle storage = test::allocate_storage(8);
  CHECK_THROWS_AS(tb::Tensor::adopt(storage), tb::Error);
  CHECK_THROWS_AS(tb::Tensor::retain(storage), tb::Error);
  auto retained = tb::Storage::retain(storage);
  storage.release();
  CHECK(retained.size() == 8);
  CHECK(TB_Release(retained.detach()) == 0);
  CHECK(retained.size() == 0);
  CHECK(retained.describe() == "no handle");
}

TEST_CASE_METHOD(NoLeaks, "base<T> checks the type, the layout, the alignment and read-only") {
  const tb::Tensor tensor = counting({2, 3});
  tensor.base<int32_t>()[5] = 50;
  CHECK(tensor.read_only().base<const int32_t>()[5] == 50);
  CHECK_THROWS_WITH(tensor.base<float>(), Contains("int32[2, 3]"));
  CHECK_THROWS_WITH(tensor.base<uint32_t>(), Contains("type"));
  CHECK_THROWS_WITH(tensor.read_only().base<int32_t>(), Contains("read-only"));
  CHECK_THROWS_WITH(tensor.transpose().base<const int32_t>(), Contains("strides"));
  CHECK(tensor.storage().base<uint16_t>()[2] == 1);
  CHECK_THROWS_WITH(tensor.storage().slice(1, 8).base<int32_t>(), Contains("alignment"));
  STATIC_REQUIRE(tb::dtype_of<long long>() == TB_INT64);
  STATIC_REQUIRE(tb::dtype_of<unsigned char>() == TB_UINT8);
  STATIC_REQUIRE(tb::dtype_of<std::complex<float>>() == TB_COMPLEX64);
}

TEST_CASE_METHOD(NoLeaks, "C++ errors carry the status's code and message") {
  try {
    counting({2, 3}).slice(1, 2, 2);
    FAIL("the slice is outside the tensor");
  } catch (const tb::Error& error) {
    CHECK(error.code() == TB_CODE_OUT_OF_RANGE);
    CHECK_THAT(error.what(), Contains("TB_Slice"));
  }
  CHECK_THROWS_WITH(counting({1}).rename({"a\0b", 3}), Contains("NUL"));
}

TEST_CASE_METHOD(NoLeaks, "C++ views and copies") {
  const tb::Tensor tensor = counting({2, 3}).rename("w");
  CHECK(tensor.transpose({1, 0}).strides() == tb::Dims{1, 3});
  CHECK(values_of(tensor.reshape({-1}).slice(0, 5, 3, -2)) == Ints{5, 3, 1});
  CHECK(values_of(tensor.index(1, 2).broadcast({2, 2})) == Ints{2, 5, 2, 5});
  CHECK(tensor.bitcast(TB_UINT8).dims() == tb::Dims{2, 12});
  CHECK(tensor.clone(TB_FLOAT64).base<double>()[4] == 4.0);
  CHECK(tensor.clone().name() == "w");

  const auto target =
      tb::Tensor::from_spec({.dtype = TB_INT32, .rank = 2, .dims = tensor.spec().dims});
  target.copy_from(tensor);
  const int32_t first = 9;
  target.write(&first, sizeof first);
  target.wait_for_read_ready();
  CHECK(values_of(target) == Ints{9, 1, 2, 3, 4, 5});
  CHECK_THROWS_AS(target.read_only().wait_for_write_ready(), tb::Error);
}

TEST_CASE_METHOD(NoLeaks, "C++ exchanges through DLPack, Arrow and buffers with no copy") {
  const tb::Tensor tensor = counting({2, 3});
  CHECK(tb::Tensor::from_dlpack(tensor.to_dlpack()).data() == tensor.data());
  CHECK(tb::Tensor::from_dlpack(tensor.to_legacy_dlpack()).data() == tensor.data());
  ArrowSchema schema;
  ArrowArray array;
  tensor.to_arrow(&schema, &array);
  CHECK(tb::Tensor::from_arrow(&schema, &array).data() == tensor.data());
  schema.release(&schema);
  const tb::Buffer buffer = tensor.storage().slice(4, 8).to_buffer();
  CHECK(tb::Storage::from_buffer(*buffer).root().data() == tensor.data());
  CHECK(tb::new_buffer("abc")->length == 3);
}

TEST_CASE_METHOD(NoLeaks, "C++ allocators and release queues") {
  alignas(64) static char block[64];
  const auto allocator = tb::Allocator::create(
      {.name = "one block", .allocate = [](size_t, size_t, void*, void** data, size_t*) {
         *data = block;
         return 0;
       }});
  const auto storage = tb::Storage::allocate(10, 0, allocator);
  CHECK(storage.data() == block);
  CHECK(storage.info().allocator_name == std::string("one block"));
  CHECK(tb::memory_stats().allocated_bytes >= 10);

  const auto queue = tb::ReleaseQueue::create();
  queue.wrap(block, sizeof block, 7);
  CHECK(queue.descriptor() >= 0);
  CHECK(queue.drain() == std::vector<uint64_t>{7});
}

TEST_CASE_METHOD(NoLeaks, "C++ writes and opens files") {
  const auto writer = tb::Writer::to_memory(TB_FORMAT_SAFETENSORS);
  writer.add_metadata("step", "7");
  writer.declare("w", TB_INT64, {3});
  writer.write("w", counting({3}));
  const auto file = tb::File::open(tb::Storage::from_buffer(*writer.commit_to_buffer()));
  CHECK(file.names() == std::vector<std::string>{"w"});
  CHECK(file.metadata().at(0).value == "7");
  CHECK(file.index_of("w") == 0);
  CHECK(file.index_of("b") == -1);
  CHECK(file.spec_at(0).byte_size == 24);
  CHECK(file.tensor("w").base<int64_t>()[2] == 2);

  const test::TempFile path("");
  tb::save(path.path(), {file.tensor_at(0), counting({2}).rename("b")});
  CHECK(values_of(tb::File::open(path.path()).tensor("b")) == Ints{0, 1});
  CHECK(tb::Storage::map(path.path(), 8, 1).base<const char>()[0] == '{');
  CHECK_THROWS_WITH(tb::File::open(path.path(), TB_OpenOptions{.max_tensor_count = 1}),
                    Contains("max_tensor_count"));
  tb::Writer::to_path(path.path()).commit();
  CHECK(tb::File::open(path.path()).tensor_count() == 0);
}
