// Shares tensors both ways with a plugin in any language, and closes it: sharing PLUGIN.
#include <pthread.h>

#include <thread>

#include "support.hpp"

namespace {

void host_lends(void* plugin) {
  int freed = 0;
  Tensor ours = lend(freed);
  check(IN(plugin, plugin_keep)(ours.handle()));
  TB_Tensor copy = 0;
  check(IN(plugin, plugin_negate)(&copy));
  CHECK(values(ours) == Floats{-1, -2, -3} && values(Tensor::adopt(copy)) == values(ours));

  check(IN(plugin, plugin_keep)(ours.handle()));
  ours.reset();
  CHECK(freed == 0);
  check(IN(plugin, plugin_negate)(&copy));
  CHECK(freed == 1 && values(Tensor::adopt(copy)) == Floats{1, 2, 3});
}

void plugin_lends(void* plugin) {
  int freed = 0;
  Tensor view = count_in(plugin, 0, freed).slice(0, 2, 2, -1);
  CHECK(view.name() == "count" && values(view) == Floats{2, 1} && freed == 0);
  view.reset();
  CHECK(freed == 1);
}

// In the last two cases, the library throws and catches with its own C++ runtime, then the plugin
// does.
void plugin_fails(void* plugin) {
  const Tensor integers = Tensor::create({TB_INT32, {3}, "integers"});
  CHECK(fails(IN(plugin, plugin_keep)(integers.handle()), TB_CODE_INVALID_ARGUMENT, "not float32"));
  CHECK(fails(IN(plugin, plugin_keep)(12345), TB_CODE_INVALID_ARGUMENT, "handle"));
  int freed = 0;
  check(IN(plugin, plugin_keep)(lend(freed).read_only().handle()));
  TB_Tensor copy = 0;
  CHECK(fails(IN(plugin, plugin_negate)(&copy), TB_CODE_FAILED_PRECONDITION, "read-only"));
  CHECK(freed == 1);
}

// As Python ends a daemon thread. A plugin may have brought a second unwinder into the process.
void thread_ends_inside_a_deallocator() {
  const TB_Deallocator end_thread = [](void* data, size_t length, void* arg) {
    count_call(data, length, arg);
    pthread_exit(nullptr);
  };
  int freed = 0;
  const TB_Storage storage = tensorbuf::Storage::wrap(&freed, 1, end_thread, &freed).detach();
  std::thread([&] {
    TB_Release(storage);
    freed = -1;
  }).join();
  CHECK(freed == 1);
}

void library_memory_needs_no_plugin(const char* path) {
  void* plugin = load(path);
  int freed = 0;
  check(IN(plugin, plugin_keep)(count_in(plugin, 0, freed).handle()));
  TB_Tensor copy = 0;
  check(IN(plugin, plugin_negate)(&copy));
  CHECK(freed == 1 && dlclose(plugin) == 0 && !is_loaded(path));
  CHECK(values(Tensor::adopt(copy)) == Floats{0, -1, -2});
}

void plugin_memory_keeps_its_module(const char* path, uint32_t flags) {
  void* plugin = load(path);
  int freed = 0;
  Tensor first = count_in(plugin, flags, freed);
  tensorbuf::Buffer exported = count_in(plugin, flags, freed).storage().to_buffer();
  CHECK(dlclose(plugin) == 0 && values(first) == Floats{0, 1, 2});
  first.reset();
  CHECK(freed == 1 && is_loaded(path));
  std::thread([&] { exported.reset(); }).join();
  CHECK(freed == 2 && !is_loaded(path));
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  void* plugin = load(argv[1]);
  host_lends(plugin);
  plugin_lends(plugin);
  plugin_fails(plugin);
  thread_ends_inside_a_deallocator();
  CHECK(dlclose(plugin) == 0);
  library_memory_needs_no_plugin(argv[1]);
  plugin_memory_keeps_its_module(argv[1], 0);
  plugin_memory_keeps_its_module(argv[1], TB_MEMORY_KEEP_MODULE);
  CHECK(nothing_is_live());
}
