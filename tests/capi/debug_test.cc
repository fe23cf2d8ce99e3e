// What TENSORBUF_DEBUG=1 prints, read from runs of debug_scenarios.c.
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "tests/capi/files.h"
#include "tests/capi/support.h"

namespace test {
namespace {

// What the scenario writes to standard error. It must exit with 0 and leave standard output alone.
std::string report(const std::string& scenario, std::string setting = "TENSORBUF_DEBUG=1") {
  const TempFile output("");
  const TempFile errors("");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.path(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, errors.path(), O_WRONLY, 0);
  const char* const words[] = {DEBUG_SCENARIOS, scenario.c_str(), nullptr};
  char* const* arguments = const_cast<char* const*>(words);
  char* const environment[] = {setting.data(), nullptr};
  pid_t child = 0;
  REQUIRE(posix_spawn(&child, arguments[0], &actions, nullptr, arguments, environment) == 0);
  posix_spawn_file_actions_destroy(&actions);
  int status = -1;
  waitpid(child, &status, 0);
  CAPTURE(read_file(errors.path()));
  CHECK(status == 0);
  CHECK(read_file(output.path()).empty());
  return read_file(errors.path());
}

auto in_order(const std::vector<std::string>& words) {
  const auto matches = [=](const std::string& text) {
    size_t position = 0;
    for (const std::string& word : words) position = text.find(word, position);
    return position != std::string::npos;
  };
  return Catch::Predicate<std::string>(matches, Catch::Detail::stringify(words));
}

}  // namespace

TEST_CASE("Debugging shows a misuse, and where the handle was made and released") {
  CHECK_THAT(report("double-release"), in_order({"TB_Release", "the_culprit", "TB_AllocateTensor",
                                                 "the_maker", "released by", "the_releaser"}));
  CHECK_THAT(report("stale-getter"),
             in_order({"TB_TensorData", "released", "the_culprit", "the_maker", "the_releaser"}));
  CHECK_THAT(report("wrong-kind"),
             in_order({"TB_StorageRoot", "tensor", "storage", "the_culprit", "the_maker"}));
  CHECK_THAT(report("truncated"), in_order({"TB_Dim", "32 bits", "the_culprit"}));
}

TEST_CASE("Debugging lists leaks at exit") {
  CHECK_THAT(report("leaked-handle"),
             in_order({"leak", "\"lost\" float32[2, 3]", "TB_Rename", "the_culprit"}));
  CHECK_THAT(report("leaked-export"), in_order({"at exit", "storages 1"}));
}

TEST_CASE("The library is silent unless debugging is on and something is wrong") {
  CHECK(report("nothing-wrong").empty());
  for (const char* setting : {"UNRELATED=1", "TENSORBUF_DEBUG=0", "TENSORBUF_DEBUG="}) {
    for (const char* scenario : {"double-release", "stale-getter", "leaked-handle"}) {
      CHECK(report(scenario, setting).empty());
    }
  }
}

}  // namespace test
