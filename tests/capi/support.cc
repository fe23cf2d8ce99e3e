#include "tests/capi/support.h"

#include <numeric>
#include <ostream>

#include "tests/capi/files.h"

namespace test {

std::string message(TB_Status status) {
  char text[TB_MESSAGE_CAPACITY];
  return TB_Message(status, text, sizeof text);
}

Outcome::Outcome(TB_Status status)
    : std::runtime_error(message(status)), code(TB_GetCode(status)) {}

bool operator==(const Outcome& outcome, const Expected& expected) {
  for (const char* word : expected.words) {
    if (!Contains(word).match(outcome.what())) return false;
  }
  return outcome.code == expected.code;
}

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "code " << outcome.code << ": " << outcome.what();
}

std::ostream& operator<<(std::ostream& stream, const Expected& expected) {
  stream << "code " << expected.code << ":";
  for (const char* word : expected.words) stream << " ... " << word;
  return stream;
}

Expected expected(int32_t code, const char* word, const char* another_word) {
  return {code, {word, another_word}};
}

void ok(TB_Status status) {
  if (status != 0) throw Outcome(status);
}

NoLeaks::NoLeaks() : before_(stats()) {}

NoLeaks::~NoLeaks() {
  TB_MemoryStats after = {.struct_size = sizeof after};
  TB_GetMemoryStats(&after);
  if (after.live_handles != before_.live_handles) FAIL_CHECK("the test leaked handles");
  if (after.live_storages != before_.live_storages) FAIL_CHECK("the test leaked storages");
  if (after.allocated_bytes != before_.allocated_bytes) FAIL_CHECK("allocated bytes are left");
  if (after.wrapped_bytes != before_.wrapped_bytes) FAIL_CHECK("wrapped bytes are left");
  if (after.mapped_bytes != before_.mapped_bytes) FAIL_CHECK("mapped bytes are left");
}

Handle adopt(TB_Status status, TB_Handle out) {
  if (status != 0 && out != 0) throw std::logic_error("`out` is not 0 after: " + message(status));
  ok(status);
  return Handle(out);
}

void Lender::deallocate(void* data, size_t length, void* lender) {
  auto& self = *static_cast<Lender*>(lender);
  self.returned_data = data;
  self.returned_length = length;
  ++self.returns;
}

Handle Lender::storage(uint32_t flags) {
  return make(TB_NewStorage, memory.data(), memory.size() * 4, deallocate, this, flags);
}

Handle Lender::tensor(const Dims& dims) {
  return make(TB_NewTensor, TB_INT32, dims.data(), rank(dims), memory.data(), memory.size() * 4,
              deallocate, this);
}

Ints iota(int64_t count) {
  Ints numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

Handle allocate(int32_t dtype, const Dims& dims) {
  return make(TB_AllocateTensor, dtype, dims.data(), rank(dims));
}

Handle allocate_storage(size_t size, uint32_t flags) {
  return make(TB_AllocateStorage, size, 0, 0, flags);
}

Handle counting(const Dims& dims) {
  const int64_t count = std::accumulate(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
  return tensor_of(TB_INT32, dims, iota(count));
}

Handle strided(TB_Storage storage, const Dims& dims, const Dims& strides, size_t byte_offset) {
  const TB_TensorSpec spec = {.struct_size = sizeof spec,
                              .dtype = TB_INT32,
                              .rank = rank(dims),
                              .dims = dims.data(),
                              .strides = strides.data(),
                              .byte_offset = byte_offset};
  return make(TB_NewTensorFromSpec, &spec, storage);
}

Handle reshape(TB_Tensor tensor, const Dims& dims) {
  return make(TB_Reshape, tensor, dims.data(), rank(dims));
}

Handle broadcast(TB_Tensor tensor, const Dims& dims) {
  return make(TB_Broadcast, tensor, dims.data(), rank(dims));
}

Handle transpose(TB_Tensor tensor, const Ints& axes) {
  return make(TB_Transpose, tensor, axes.data(), static_cast<int32_t>(axes.size()));
}

Handle open(const std::string& content, uint32_t flags) {
  return make(TB_OpenFile, TempFile(content).path(), flags);
}

Handle open_from_storage(const std::string& content, TB_OpenOptions options) {
  TB_Buffer* buffer = TB_NewBufferFromString(content.data(), content.size());
  const Handle bytes = make(TB_StorageFromBuffer, buffer, 0);
  TB_DeleteBuffer(buffer);
  options.struct_size = sizeof options;
  return make(TB_OpenFileFromStorage, bytes, &options);
}

TB_MemoryStats stats() {
  TB_MemoryStats result = {.struct_size = sizeof result};
  ok(TB_GetMemoryStats(&result));
  return result;
}

TB_StorageInfo info(TB_Storage storage) {
  TB_StorageInfo result = {.struct_size = sizeof result};
  ok(TB_GetStorageInfo(storage, &result));
  return result;
}

TB_TensorSpec spec_of(TB_Tensor tensor) {
  TB_TensorSpec result = {.struct_size = sizeof result};
  ok(TB_GetTensorSpec(tensor, &result));
  return result;
}

Dims dims_of(TB_Tensor tensor) {
  const TB_TensorSpec spec = spec_of(tensor);
  return {spec.dims, spec.dims + spec.rank};
}

Dims strides_of(TB_Tensor tensor) {
  const TB_TensorSpec spec = spec_of(tensor);
  return {spec.strides, spec.strides + spec.rank};
}

std::string describe(TB_Handle handle) {
  std::string text(TB_Describe(handle, nullptr, 0), '?');
  TB_Describe(handle, text.data(), text.size() + 1);
  return text;
}

bool is_read_only(TB_Tensor tensor) { return (spec_of(tensor).flags & TB_MEMORY_READ_ONLY) != 0; }

}  // namespace test
