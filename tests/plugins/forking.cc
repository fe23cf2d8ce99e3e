// Forks while other threads copy, wait, fail and use a plugin's callbacks: forking PLUGIN.
#include <sys/wait.h>

#include "load.hpp"

namespace {

constexpr int kForks = 25;

// Whether `work` ends, within a minute and with no failed check, in a child.
template <class Work>
bool works_in_a_child(Work work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    work();
    _exit(0);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

void do_every_job(void* plugin) {
  for (const auto& job : all_jobs(plugin)) job();
}

void fork_inside_a_deallocator(void* plugin) {
  const TB_Deallocator deallocator = [](void* data, size_t, void* arg) {
    *static_cast<bool*>(data) = works_in_a_child([&] { do_every_job(arg); });
  };
  bool worked = false;
  tensorbuf::Storage::wrap(&worked, sizeof worked, deallocator, plugin).reset();
  CHECK(worked);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  void* plugin = load(argv[1]);
  int freed = 0;
  Tensor inherited = count_in(plugin, TB_MEMORY_KEEP_MODULE, freed);
  start_load(plugin);
  for (int i = 0; i < kForks; ++i) {
    CHECK(works_in_a_child([&] {
      do_every_job(plugin);
      CHECK(values(inherited) == Floats{0, 1, 2});
      inherited.reset();
      CHECK(freed == 1);
    }));
  }
  fork_inside_a_deallocator(plugin);
  CHECK(works_in_a_child([&] {
    start_load(plugin);
    CHECK(works_in_a_child([&] { do_every_job(plugin); }));
  }));
  CHECK(freed == 0 && values(inherited) == Floats{0, 1, 2});
}
