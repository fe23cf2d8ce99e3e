// The callbacks and static objects of a C++ plugin, around its dlclose: callbacks PLUGIN.
#include <cstdlib>
#include <functional>
#include <memory>

#include "support.hpp"

namespace {

// So that the loader has this host's copies of the same inline functions to offer the plugin.
void host_has_callbacks_too() {
  struct Idle : tensorbuf::Backend {
    tensorbuf::Fence copy_from(const TB_DelegateCopy& /*copy*/) override { return {}; }
  };
  CHECK(static_cast<bool>(tensorbuf::Delegate::create("idle", std::make_unique<Idle>())));
  bool is_done = false;
  tensorbuf::new_fence().second.on_done(std::function([&](TB_Status) { is_done = true; }));
  CHECK(is_done);
}

void lent_memory_outlives_dlclose(const char* path, int32_t way) {
  void* plugin = load(path);
  int freed = 0;
  TB_Tensor tensor = 0;
  check(IN(plugin, plugin_lend)(way, &freed, &tensor));
  CHECK(dlclose(plugin) == 0 && is_loaded(path) && freed == 0);
  CHECK(TB_Release(tensor) == 0 && freed == 1 && !is_loaded(path));
}

void delegate_outlives_dlclose(const char* path) {
  void* plugin = load(path);
  TB_Delegate handle = 0;
  check(IN(plugin, plugin_new_delegate)(&handle));
  auto device = tensorbuf::Delegate::adopt(handle);
  CHECK(dlclose(plugin) == 0 && is_loaded(path));

  const auto on_device = [&](int64_t buffer) {
    return Tensor::create({TB_FLOAT32, {2}}, device.wrap(buffer, 8));
  };
  const auto fetch = [&](int64_t buffer) {
    return TB_TensorWaitForReadReady(on_device(buffer).handle(), -1, nullptr);
  };
  CHECK(fails(fetch(THROWS_ERROR), TB_CODE_UNAVAILABLE, "unplugged"));
  CHECK(fails(fetch(THROWS_STANDARD), TB_CODE_UNKNOWN, "too far"));
  CHECK(fails(fetch(THROWS_BAD_ALLOC), TB_CODE_RESOURCE_EXHAUSTED, "moody"));
  CHECK(fails(fetch(THROWS_INT), TB_CODE_UNKNOWN, "moody"));
  CHECK(std::uncaught_exceptions() == 0);

  Tensor last = on_device(SEVENS);
  device.reset();
  CHECK(values(last) == Floats{7, 7} && is_loaded(path));
  last.reset();
  CHECK(!is_loaded(path));
}

void fence_callback_outlives_dlclose(const char* path) {
  void* plugin = load(path);
  auto [signal, fence] = tensorbuf::new_fence();
  int32_t code = -1;
  check(IN(plugin, plugin_watch)(fence.handle(), &code));
  fence.reset();
  CHECK(dlclose(plugin) == 0 && is_loaded(path));
  signal.reset();
  CHECK(code == TB_CODE_ABORTED && !is_loaded(path));
}

// The library's own dlclose runs the plugin's static destructor, which calls the library.
void unloading_releases_what_the_plugin_kept(const char* path) {
  void* plugin = load(path);
  int ours_freed = 0;
  int theirs_freed = 0;
  check(IN(plugin, plugin_keep)(lend(ours_freed).handle()));
  Tensor theirs = count_in(plugin, TB_MEMORY_KEEP_MODULE, theirs_freed);
  CHECK(dlclose(plugin) == 0 && ours_freed == 0);
  theirs.reset();
  CHECK(ours_freed == 1 && theirs_freed == 1 && !is_loaded(path));
}

const char* plugin_path;
TB_Tensor held_until_exit;
int freed_in_exit;

void nothing_is_unloaded_in_exit() {
  CHECK(TB_Release(held_until_exit) == 0 && freed_in_exit == 1 && is_loaded(plugin_path));
}

void hold_until_exit(const char* path) {
  void* plugin = load(path);
  plugin_path = path;
  held_until_exit = count_in(plugin, TB_MEMORY_KEEP_MODULE, freed_in_exit).detach();
  CHECK(dlclose(plugin) == 0);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2 && std::atexit(nothing_is_unloaded_in_exit) == 0);
  host_has_callbacks_too();
  for (int32_t way = 0; way < WAY_COUNT; ++way) lent_memory_outlives_dlclose(argv[1], way);
  delegate_outlives_dlclose(argv[1]);
  fence_callback_outlives_dlclose(argv[1]);
  unloading_releases_what_the_plugin_kept(argv[1]);
  CHECK(nothing_is_live());
  hold_until_exit(argv[1]);
}
