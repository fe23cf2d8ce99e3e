#include "tests/abi/objects.h"

#include <cstdlib>
#include <cstring>
#include <set>
#include <stdexcept>

#include "tests/capi/files.h"

namespace test {

Ledger ledger;
thread_local bool in_getter = false;

void pay() {
  ++ledger.paid;
  ledger.paid_in_getter += in_getter;
}

const std::string kModel =
    safetensors(R"({"__metadata__":{"key":"a value too long to be stored inline"},)"
                R"("float32":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}})",
                std::string(kBytes, '\0'));

const TB_TensorSpec kTensorSpec = {.struct_size = sizeof kTensorSpec,
                                   .dtype = TB_FLOAT32,
                                   .rank = 2,
                                   .dims = kDims,
                                   .name = "float32"};

const TB_AllocatorSpec kAllocatorSpec = {
    .struct_size = sizeof kAllocatorSpec,
    .name = "a name too long to be stored inline",
    .allocate = [](size_t size, size_t alignment, void*, void** data, size_t*) -> TB_Status {
      return posix_memalign(data, alignment, size) == 0 ? 0 : TB_CODE_RESOURCE_EXHAUSTED;
    },
    .deallocate = [](void* data, size_t, size_t, void*) { std::free(data); },
    .destroy = [](void*) { pay(); }};

const TB_DelegateSpec kDelegateSpec = {
    .struct_size = sizeof kDelegateSpec,
    .name = "a name too long to be stored inline",
    .allocate = [](size_t, void*, int64_t* buffer_handle) -> TB_Status {
      *buffer_handle = ledger.owed++;
      return 0;
    },
    .copy_from = [](TB_DelegateCopy* copy, void*) -> TB_Status {
      std::memset(copy->host, 0, copy->size);
      return 0;
    },
    .copy_to = [](TB_DelegateCopy*, void*) -> TB_Status { return 0; },
    .free_buffer = [](int64_t, void*) { pay(); },
    .destroy = [](void*) { pay(); }};

constexpr float kScales[] = {1, 2};
const TB_Quantization kPerChannel = {
    .struct_size = sizeof kPerChannel, .scales = kScales, .count = 2};

constexpr int32_t kRamp[] = {0, 1, 2};
constexpr TB_SparseLevel kLevels[] = {{TB_SPARSE_LEVEL_DENSE, 2},
                                      {TB_SPARSE_LEVEL_CSR, 0, kRamp, 3, kRamp, 2}};
const TB_Sparsity kSparsity = {sizeof kSparsity, 2, 0, kRamp, nullptr, kLevels};

namespace {

const std::set<std::string> kNeedStrings = {"TB_TensorStringAt", "TB_TensorWriteStrings",
                                            "TB_ToTFLiteStrings"};
const std::set<std::string> kNeedDelegate = {"TB_TensorBufferHandle", "TB_TensorDelegate",
                                             "TB_TensorSetStale"};

// Calls a function whose last parameter is a new handle.
template <class Function, class... Arguments>
TB_Handle make(Function function, Arguments... arguments) {
  TB_Handle handle = 0;
  ok(function(arguments..., &handle));
  return handle;
}

// Releases `handle` once `use` has made something else of it.
template <class Use>
TB_Handle spend(TB_Handle handle, Use use) {
  const TB_Handle result = use(handle);
  ok(API(TB_Release)(handle));
  return result;
}

// The bytes are freed with the storage, so a sanitizer sees any later use.
TB_Storage new_storage() {
  char* bytes = new char[kModel.size()];
  kModel.copy(bytes, kModel.size());
  const TB_Deallocator give_back = [](void* data, size_t, void*) {
    delete[] static_cast<char*>(data);
    pay();
  };
  ++ledger.owed;
  return make(API(TB_NewStorage), bytes, kModel.size(), give_back, nullptr, 0);
}

TB_Tensor new_tensor(const std::string& function) {
  TB_TensorSpec spec = kTensorSpec;
  if (kNeedStrings.contains(function)) {
    spec.dtype = TB_STRING;
    spec.string_capacity = kBytes;
    return make(API(TB_NewTensorFromSpec), &spec, 0);
  }
  if (function == "TB_WithQuantization") spec.dtype = TB_INT8;
  if (function == "TB_ResetVariable") spec.flags = TB_TENSOR_VARIABLE;
  return spend(new_storage(),
               [&](TB_Storage storage) { return make(API(TB_NewTensorFromSpec), &spec, storage); });
}

TB_Fence new_done_fence() {
  TB_Signal signal = 0;
  const TB_Fence fence = make(API(TB_NewFence), &signal);
  ok(API(TB_SignalFence)(signal, 0));
  ok(API(TB_Release)(signal));
  return fence;
}

TB_Signal new_signal() {
  TB_Signal signal = 0;
  ok(API(TB_Release)(make(API(TB_NewFence), &signal)));
  return signal;
}

}  // namespace

TB_Handle new_object(int32_t kind, const std::string& function) {
  switch (kind) {
    case TB_KIND_STORAGE:
      if (function != "TB_ExportSharedStorage") return new_storage();
      return make(API(TB_AllocateStorage), kBytes, 0, 0, TB_MEMORY_SHARED);
    case TB_KIND_TENSOR:
      return new_tensor(function);
    case TB_KIND_FILE:
      if (function == "TB_FileNote" || function == "TB_FileTieTarget") {
        static const TempFile padded_and_tied(safetensors(
            R"({"__metadata__":{"float32":"w"},"w":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})",
            "w and padding"));
        return make(API(TB_OpenFile), padded_and_tied.path(), 0);
      }
      return spend(new_storage(), [](TB_Storage storage) {
        return make(API(TB_OpenFileFromStorage), storage, nullptr);
      });
    case TB_KIND_ALLOCATOR:
      ++ledger.owed;
      return make(API(TB_NewAllocator), &kAllocatorSpec, 0);
    case TB_KIND_RELEASE_QUEUE:
      return make(API(TB_NewReleaseQueue));
    case TB_KIND_WRITER:
      return make(API(TB_NewWriter), nullptr, TB_FORMAT_SAFETENSORS, 0);
    case TB_KIND_ARENA:
      return spend(new_object(TB_KIND_ALLOCATOR), [](TB_Allocator allocator) {
        return make(API(TB_NewArena), &kArenaRequest, 1, allocator, 0);
      });
    case TB_KIND_DELEGATE:
      ++ledger.owed;
      return make(API(TB_NewDelegate), &kDelegateSpec, 0);
    case TB_KIND_FENCE:
      return new_done_fence();
    case TB_KIND_SIGNAL:
      return new_signal();
    default:
      throw std::logic_error("no rule makes this kind");
  }
}

void prepare(const std::string& function, const std::vector<TB_Handle>& handles) {
  if (function == "TB_WriterWriteTensor" || function == "TB_WriterCommit") {
    ok(API(TB_WriterDeclareTensor)(handles[0], "float32", TB_FLOAT32, kDims, 2));
  }
  if (function == "TB_WriterCommit") {
    const TB_Tensor tensor = new_object(TB_KIND_TENSOR);
    ok(API(TB_WriterWriteTensor)(handles[0], "float32", tensor, 0));
    ok(API(TB_Release)(tensor));
  } else if (function == "TB_TensorWaitForDeviceReady") {
    ok(API(TB_BindDelegate)(handles[0], handles[1], TB_NO_BUFFER_HANDLE));
  } else if (kNeedDelegate.contains(function)) {
    const TB_Delegate delegate = new_object(TB_KIND_DELEGATE);
    ok(API(TB_BindDelegate)(handles[0], delegate, TB_NO_BUFFER_HANDLE));
    ok(API(TB_Release)(delegate));
  }
}

}  // namespace test
