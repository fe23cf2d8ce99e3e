// Every function with its first allocation failing, then its second, and so on until it succeeds.
#include <cerrno>
#include <thread>

#include "tests/abi/checks.h"
#include "tests/capi/gguf.h"

namespace {

struct Shortage {
  // Allocations that succeed before one fails; negative for no shortage.
  int allowed = -1;
  bool persists = false;
  bool struck = false;
};

thread_local Shortage shortage;

bool must_fail() {
  if (shortage.allowed > 0) {
    --shortage.allowed;
    return false;
  }
  if (shortage.allowed < 0 || (shortage.struck && !shortage.persists)) return false;
  shortage.struck = true;
  errno = ENOMEM;
  return true;
}

}  // namespace

// These replace glibc's functions in the whole process, and pass the work on to its own.
extern "C" {
void* real_malloc(size_t size) asm("__libc_malloc");
void* real_calloc(size_t count, size_t size) asm("__libc_calloc");
void* real_realloc(void* old, size_t size) asm("__libc_realloc");
void* real_memalign(size_t alignment, size_t size) asm("__libc_memalign");

void* malloc(size_t size) noexcept { return must_fail() ? nullptr : real_malloc(size); }

void* calloc(size_t count, size_t size) noexcept {
  return must_fail() ? nullptr : real_calloc(count, size);
}

void* realloc(void* old, size_t size) noexcept {
  return must_fail() ? nullptr : real_realloc(old, size);
}

void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return must_fail() ? nullptr : real_memalign(alignment, size);
}

int posix_memalign(void** out, size_t alignment, size_t size) noexcept {
  void* block = aligned_alloc(alignment, size);
  if (!block) return ENOMEM;
  *out = block;
  return 0;
}
}

namespace test {
namespace {

// Whether the shortage struck. A new thread has no pool to draw on, and has yet to make any state
// of its own.
template <class Work>
bool run_short_of_memory(Shortage planned, Work work) {
  bool struck = false;
  std::thread([&] {
    shortage = planned;
    work();
    struck = std::exchange(shortage, {}).struck;
  }).join();
  return struck;
}

// `work` gives its first error, and must release what it makes. It may save the file at `path`.
template <class Work>
void check_survives(Work work, const std::string& path = "/dev/null") {
  ok(work());
  const std::string whole = read_file(path);
  for (const bool persists : {false, true}) {
    for (int allowed = 0;; ++allowed) {
      CAPTURE(allowed, persists);
      bool struck = false;
      check_balanced([&] {
        TB_Status status = 0;
        struck = run_short_of_memory({allowed, persists}, [&] { status = work(); });
        INFO(message(status));
        CHECK((read_file(path) == whole));
        if (status != 0)
          CHECK(API(TB_GetCode)(status) == (struck ? TB_CODE_RESOURCE_EXHAUSTED : 0));
      });
      if (!struck) break;
    }
  }
}

TB_Status load_first_tensor(const char* path) {
  TB_File file = 0;
  TB_Tensor tensor = 0;
  TB_Status status = API(TB_OpenFile)(path, 0, &file);
  if (status == 0) status = API(TB_FileTensorAt)(file, 0, &tensor);
  API(TB_Release)(tensor);
  API(TB_Release)(file);
  return status;
}

// Makes the tensor, views it and copies the view.
TB_Status make_and_clone(const TB_TensorSpec& spec) {
  TB_Tensor made[3] = {};
  TB_Status status = API(TB_NewTensorFromSpec)(&spec, 0, &made[0]);
  if (status == 0) {
    status = spec.sparsity ? API(TB_Rename)(made[0], "sparse", &made[1])
                           : API(TB_Slice)(made[0], 0, 1, 2, -1, &made[1]);
  }
  if (status == 0) status = API(TB_CloneTensor)(made[1], 0, 0, &made[2]);
  for (const TB_Tensor tensor : made) API(TB_Release)(tensor);
  return status;
}

}  // namespace

TEST_CASE("Every function survives running out of memory, and takes nothing") {
  int refusals = 0;
  for (const Function& function : functions()) {
    for (const bool persists : {false, true}) {
      bool struck = true;
      for (int allowed = 0; struck; ++allowed) {
        CAPTURE(function.name, allowed, persists);
        check_balanced([&] {
          Call call(function);
          struck = run_short_of_memory({allowed, persists}, [&] { call.run(); });
          // Letting go must always work.
          if (!struck || !call.refused() || function.name == "TB_Release") {
            return check_succeeded(function, call);
          }
          check_refused(function, call, TB_CODE_RESOURCE_EXHAUSTED);
          ++refusals;
        });
      }
    }
  }
  CHECK(refusals > 0);
}

TEST_CASE("Every kind of description is made, viewed and cloned while memory runs out") {
  const int64_t signature[] = {TB_UNKNOWN_DIM, 3};
  const float scales[] = {1, 2};
  const TB_Quantization quantization = {
      .struct_size = sizeof quantization, .scales = scales, .count = 2};
  const int32_t ramp[] = {0, 1, 2};
  const TB_SparseLevel levels[] = {{TB_SPARSE_LEVEL_DENSE, 2},
                                   {TB_SPARSE_LEVEL_CSR, 0, ramp, 3, ramp, 2}};
  const TB_Sparsity sparsity = {sizeof sparsity, 2, 0, ramp, nullptr, levels};
  for (TB_TensorSpec spec :
       {TB_TensorSpec{.dtype = TB_INT8, .signature = signature},
        {.dtype = TB_INT8, .quantization = &quantization},
        {.dtype = TB_INT8, .quantization = &quantization, .sparsity = &sparsity},
        {.dtype = TB_STRING, .string_capacity = kBytes}}) {
    spec.struct_size = sizeof spec;
    spec.rank = 2;
    spec.dims = kDims;
    check_survives([&] { return make_and_clone(spec); });
  }
}

TEST_CASE("Every format is saved and read, or refused, while memory runs out") {
  const TempFolder folder;
  const TB_Tensor whole = new_object(TB_KIND_TENSOR);
  TB_Tensor strided = 0;
  ok(API(TB_Transpose)(whole, nullptr, 0, &strided));
  for (const std::string name : {"a.safetensors", "a.npy", "stored.npz", "deflated.npz"}) {
    CAPTURE(name);
    const std::string path = folder.path(name);
    const uint32_t flags = name == "deflated.npz" ? TB_SAVE_COMPRESS : 0;
    check_survives([&] { return API(TB_SaveFile)(path.c_str(), &strided, 1, flags); }, path);
    check_survives([&] { return load_first_tensor(path.c_str()); });
  }
  for (const std::string& path :
       {folder.write("a.gguf", gguf::sample()),
        folder.write("index.json",
                     R"({"metadata":{"sizes":[24]},"weight_map":{"float32":"a.safetensors"}})")}) {
    CAPTURE(path);
    check_survives([&] { return load_first_tensor(path.c_str()); });
  }
  CHECK(folder.entries() == 6);
  ok(API(TB_Release)(strided));
  ok(API(TB_Release)(whole));
}

}  // namespace test
