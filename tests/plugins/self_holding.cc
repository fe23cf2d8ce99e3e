// A closed plugin that only its own static tensor holds, until exit: self_holding PLUGIN.
#include <cstdlib>

#include "plugin.h"
#include "support.h"

namespace {

int32_t freed;

}  // namespace

// The tensor's destructor is the first of exit's handlers, and has to return into the plugin.
int main(int argc, char** argv) {
  CHECK(argc == 2 && std::atexit([] { CHECK(freed == 1); }) == 0);
  void* plugin = load(argv[1]);
  CHECK(IN(plugin, plugin_keep_own)(&freed) == 0);
  CHECK(dlclose(plugin) == 0 && is_loaded(argv[1]));
}
