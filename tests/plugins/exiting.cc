// Releases tensors at each stage of a process's exit, while other threads run on: exiting PLUGIN.
#include <cstdlib>

#include "load.hpp"

namespace {

enum Stage {
  kOtherThreadLocal,
  kMainThreadLocal,
  kAtExit,
  kPluginStatic,
  kStatic,
  kDestructorFunction,
  kAfterAllLibraries,
  kStageCount
};

int freed[kStageCount];
TB_Tensor held[kStageCount];

// Every earlier stage has freed its tensor once, and the library still does all that it did.
void release_at(Stage stage) {
  for (int i = 0; i < kStageCount; ++i) CHECK(freed[i] == (i < stage ? 1 : 0));
  CHECK(values(Tensor::adopt(held[stage])) == Floats{1, 2, 3});
  CHECK(freed[stage] == 1 && fails(TB_Release(held[stage]), TB_CODE_INVALID_ARGUMENT, "handle"));
  wait_for_a_fence();
  fail_and_export();
  copy_in_parallel();
}

template <Stage kStage>
struct Releaser {
  ~Releaser() { release_at(kStage); }
};

// Made before the library's first use, so it is destroyed after anything that the library makes.
const Releaser<kStatic> static_releaser;

[[gnu::destructor]] void in_destructor_function() { release_at(kDestructorFunction); }

// glibc flushes streams last, after the destructors of every library.
void release_in_the_last_flush() {
  const auto flush = [](void*, const char*, size_t) -> ssize_t {
    release_at(kAfterAllLibraries);
    _exit(0);
  };
  FILE* stream = fopencookie(nullptr, "w", {.write = flush});
  CHECK(stream && fputc('.', stream) != EOF);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  void* plugin = load(argv[1]);
  CHECK(std::atexit([] { release_at(kAtExit); }) == 0);
  thread_local const Releaser<kMainThreadLocal> main_releaser;
  release_in_the_last_flush();
  for (int i = 0; i < kStageCount; ++i) held[i] = lend(freed[i]).detach();
  check(IN(plugin, plugin_keep)(Tensor::adopt(held[kPluginStatic]).handle()));

  // This thread first uses the library in its own thread-local destructor.
  std::thread([] { thread_local const Releaser<kOtherThreadLocal> releaser; }).join();
  start_load(plugin);
  return 2;  // Only the last stage gives 0.
}
