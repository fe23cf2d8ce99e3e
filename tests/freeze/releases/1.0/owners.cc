// Each public class, method and function of tensorbuf.hpp.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <tensorbuf/tensorbuf.hpp>

#define CHECK(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

struct ArrowSchema {
  uint64_t others[7];
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  uint64_t fields[10];
};

namespace {

namespace tb = tensorbuf;
using Floats = std::vector<float>;
using tb::Dims;
using tb::Storage;
using tb::Tensor;

void expect(bool condition, const char* text, int line) {
  if (condition) return;
  std::fprintf(stderr, "%s:%d: %s\n", __FILE__, line, text);
  std::exit(1);
}

template <class Work>
int32_t code_of(Work work) {
  try {
    work();
    return TB_CODE_OK;
  } catch (const tb::Error& error) {
    return error.code();
  }
}

Floats values(const Tensor& tensor) {
  Floats read(tensor.element_count());
  tensor.clone(TB_FLOAT32).read(read.data(), read.size() * sizeof(float));
  return read;
}

Floats counting() { return {0, 1, 2, 3, 4, 5}; }

Tensor matrix() {
  Tensor tensor = Tensor::allocate(tb::dtype_of<float>(), {2, 3});
  tensor.write(counting().data(), 24);
  return tensor;
}

void owners() {
  const Tensor first = matrix();
  Tensor second = first;
  CHECK(second.handle() != first.handle() && second.shares_root(first.storage()));
  const Tensor third = Tensor::adopt(second.detach());
  CHECK(!second && !third.is_only_reference() && !third.describe().empty());
  second = Tensor::retain(third.handle()).read_only();
  CHECK(second.data() == first.mutable_data() && second.base<const float>()[5] == 5);
  CHECK(code_of([&] { second.base<float>(); }) == TB_CODE_FAILED_PRECONDITION);
  second.reset();
  CHECK(code_of([] { tb::check(TB_Release(1)); }) == TB_CODE_INVALID_ARGUMENT);
  CHECK(tb::memory_stats().live_handles == 2);
}

void storages() {
  const Storage root = Storage::allocate(64, 0, tb::Allocator::pool(4096), TB_MEMORY_ZEROED);
  const Storage slice = root.slice(8, 4);
  CHECK(slice.info().root_offset == 8 && slice.root().size() == 64 && *slice.base<int32_t>() == 0);
  CHECK(slice.to_buffer()->data == slice.data() && tb::new_buffer()->length == 0);
  CHECK(Storage::from_buffer(*tb::new_buffer("abc")).size() == 3);
  CHECK(*Storage::map("files/float32.npy", 1, 5).base<const char>() == 'N');
  CHECK(root.allocation_description()->length > 0);

  const tb::SharedRange range = Storage::allocate(16, 0, {}, TB_MEMORY_SHARED).export_shared();
  CHECK(Storage::import_shared(range).size() == 16 && close(range.descriptor) == 0);

  char lent[4] = "";
  CHECK(Storage::wrap(lent, sizeof lent).data() == lent);
  const tb::ReleaseQueue queue = tb::ReleaseQueue::create();
  queue.wrap(lent, sizeof lent, 77);
  CHECK(queue.descriptor() >= 0 && queue.drain(0) == std::vector<uint64_t>{77});

  TB_AllocatorSpec spec{};
  spec.name = "full";
  spec.allocate = [](size_t, size_t, void*, void**, size_t*) -> TB_Status {
    return TB_CODE_UNAVAILABLE;
  };
  const tb::Allocator full = tb::Allocator::create(spec);
  CHECK(code_of([&] { Storage::allocate(8, 0, full); }) == TB_CODE_UNAVAILABLE);
}

void arenas() {
  const std::vector requests{tb::transient(64, 0, 1), tb::transient(64, 2, 2), tb::persistent(64)};
  const tb::ArenaPlan plan = tb::plan_arena(requests);
  const tb::Arena arena = tb::Arena::create(requests, {}, TB_MEMORY_ZEROED);
  CHECK(plan.size == 128 && arena.size() == 128);
  CHECK(arena.offset(2) == static_cast<int64_t>(plan.offsets[2]));
  CHECK(values(arena.tensor(2, {TB_FLOAT32, {2}})) == Floats{0, 0});
}

void views_and_copies() {
  Floats lent = counting();
  const Tensor tensor = Tensor::wrap(TB_FLOAT32, {2, 3}, lent.data(), 24);
  CHECK(tensor.dtype() == TB_FLOAT32 && tensor.rank() == 2 && tensor.dim(1) == 3);
  CHECK(tensor.byte_size() == 24 && tensor.dims() == Dims{2, 3} && !tensor.unique_name().empty());
  CHECK(tensor.transpose().strides() == Dims{1, 3} && tensor.rename("w").name() == "w");
  CHECK(values(tensor.reshape({-1}).slice(0, 5, 2, -3)) == Floats{5, 2});
  CHECK(values(tensor.index(1, 2).broadcast({2, 2})) == Floats{2, 5, 2, 5});
  CHECK(tensor.bitcast(TB_UINT8).dim(1) == 12);
  const Tensor to = Tensor::from_spec(tensor.spec());
  to.copy_from(tensor);
  CHECK(values(to) == lent);
  to.copy_from(tensor, tb::CopyOptions{{1, 2}, {0, 1}, 0, 0, 1});
  CHECK(values(to) == Floats{0, 1, 2, 7, 9, 11});
  tb::set_max_threads(1);
  CHECK(tb::max_threads() == 1);
}

void descriptions() {
  const tb::Quantization halves{{0.5}, {1}, 0, 0};
  const Tensor state = Tensor::create({TB_INT8, {2}, "state", TB_TENSOR_VARIABLE, {-1}, halves});
  state.reset_variable();
  CHECK(state.is_variable() && values(state.resize({3}).raw_view()) == Floats{1, 1, 1});
  CHECK(state.quantization().value_or(tb::Quantization{}).scales == Floats{0.5});
  CHECK(values(state.with_quantization({{3}})) == Floats{3, 3});
  CHECK(tb::shapes_are_compatible(state.signature(), tb::PartialShape(Dims{9})));

  tb::Description sparse{TB_FLOAT32, {2, 2}};
  sparse.sparsity = {{tb::SparseLevel::dense(2), tb::SparseLevel::csr({0, 1, 2}, {1, 0})}, {0, 1}};
  const Tensor tensor = Tensor::create(sparse, matrix().storage().slice(4, 8));
  CHECK(values(tensor) == Floats{0, 1, 2, 0});
  CHECK(tensor.sparsity().value_or(tb::Sparsity{}).levels.at(1).indices.at(0) == 1);
}

void exchange() {
  const Tensor tensor = matrix();
  CHECK(Tensor::from_dlpack(tensor.to_dlpack()).data() == tensor.data());
  CHECK(Tensor::from_dlpack(tensor.to_legacy_dlpack()).data() == tensor.data());
  ArrowSchema schema{};
  ArrowArray array{};
  tensor.to_arrow(&schema, &array);
  CHECK(Tensor::from_arrow(&schema, &array).data() == tensor.data());
  schema.release(&schema);
  const tb::Buffer proto = tensor.to_proto();
  CHECK(values(Tensor::from_proto(proto->data, proto->length)) == counting());
  CHECK(tensor.tensor_description()->length > 0);

  const Tensor strings = Tensor::from_strings({2}, {"one", "three"});
  strings.write_strings({"a", "bc"});
  const tb::Buffer packed = strings.to_tflite_strings();
  CHECK(Tensor::from_tflite_strings({2}, packed->data, packed->length).string_at(1) == "bc");
}

void files() {
  tb::save("owners.npz", {matrix().rename("w")}, TB_SAVE_COMPRESS);
  const tb::File file = tb::File::open("owners.npz");
  CHECK(file.names() == std::vector<std::string>{"w"} && file.tensor_count() == 1);
  CHECK(file.index_of("w") == 0 && file.spec_at(0).rank == 2);
  CHECK(values(file.tensor("w")) == counting());

  const tb::Writer on_disk = tb::Writer::to_path("owners.npy");
  on_disk.declare("w", TB_INT16, {2, 3});
  on_disk.write("w", matrix());
  on_disk.commit();
  CHECK(values(tb::File::open("owners.npy", TB_OpenOptions{}).tensor_at(0)) == counting());

  const tb::Writer in_memory = tb::Writer::to_memory(TB_FORMAT_SAFETENSORS);
  in_memory.add_metadata("key", "value");
  const Storage bytes = Storage::from_buffer(*in_memory.commit_to_buffer());
  const tb::File::Metadata entry = tb::File::open(bytes).metadata().at(0);
  CHECK(entry.key == "key" && entry.value == "value" && !entry.is_json);
}

void fences() {
  const std::pair<tb::Signal, tb::Fence> work = tb::new_fence();
  const Tensor tensor = matrix();
  tensor.set_changed(false);
  const int64_t version = tensor.version();
  tensor.attach_fence(work.second, TB_ACCESS_WRITE).wait_for_write_ready(0);
  CHECK(code_of([&] { tensor.wait_for_access(TB_ACCESS_READ, 0); }) == TB_CODE_DEADLINE_EXCEEDED);
  TB_Status heard = -1;
  work.second.on_done([&](TB_Status result) { heard = result; });
  CHECK(!work.second.is_done() && work.second.descriptor() >= 0);
  work.first.succeed();
  tensor.wait_for_read_ready(0);
  CHECK(heard == 0 && tensor.has_changed() && tensor.version() > version);

  const std::pair<tb::Signal, tb::Fence> failing = tb::new_fence();
  failing.first.fail(tb::Error(TB_CODE_DATA_LOSS, "lost"));
  CHECK(code_of([&] { failing.second.wait(); }) == TB_CODE_DATA_LOSS);
}

// Buffer n is full of the number n.
class Constants : public tb::Backend {
 public:
  int64_t allocate(size_t /*size*/) override { return 7; }
  tb::Fence copy_from(const TB_DelegateCopy& copy) override {
    const Floats all(copy.size / sizeof(float), static_cast<float>(copy.buffer_handle));
    std::memcpy(copy.host, all.data(), copy.size);
    return {};
  }
  tb::Fence copy_to(const TB_DelegateCopy& /*copy*/) override {
    throw tb::Error(TB_CODE_PERMISSION_DENIED, "they are constants");
  }
  void free_buffer(int64_t /*buffer_handle*/) noexcept override {}
};

void delegates() {
  const tb::Delegate device = tb::Delegate::create("constants", std::make_unique<Constants>());
  CHECK(std::string(device.spec().name) == "constants" && device.allocate(8).size() == 8);
  const Tensor threes = Tensor::create({TB_FLOAT32, {2}}, device.wrap(3, 8));
  const tb::DeviceLocation at = threes.index(0, 1).wait_for_device_ready(device, TB_ACCESS_READ);
  CHECK(at.buffer_handle == 3 && at.offset == 4 && threes.is_stale() && threes.delegate());
  CHECK(values(threes) == Floats{3, 3});

  const Tensor bound = matrix();
  device.bind(bound);
  CHECK(code_of([&] { bound.wait_for_device_ready(device, TB_ACCESS_READ); }) ==
        TB_CODE_PERMISSION_DENIED);
  bound.set_stale();
  CHECK(bound.buffer_handle() == 7 && values(bound) == Floats(6, 7));
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): one that does fails the test
  for (const auto part : {owners, storages, arenas, views_and_copies, descriptions, exchange, files,
                          fences, delegates}) {
    part();
    CHECK(TB_LiveHandleCount() == 0 && tb::memory_stats().live_storages == 0);
  }
}
