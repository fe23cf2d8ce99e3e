// Every function in the headers, with each kind of bad argument and against a racing release.
#include <dlfcn.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <random>
#include <semaphore>
#include <thread>

#include "tests/abi/checks.h"
#include "tests/capi/files.h"

namespace test {
namespace {

// Calls the function, again and again if it can be, while another thread releases one of its
// handles.
void race(const Function& function, size_t index, size_t choice, unsigned delay_us) {
  Call call(function, choice);
  const TB_Handle handle = call.arguments[index].handle();
  const int32_t kind = API(TB_HandleKind)(handle);
  const bool releases = function.name == "TB_Release" || function.result == "void";
  // An object takes each of these steps only once.
  const bool runs_once = releases || function.name.starts_with("TB_Writer") ||
                         function.name == "TB_BindDelegate" || function.name == "TB_SignalFence";
  std::binary_semaphore started(0);
  TB_Status released = 0;
  std::jthread releaser([&] {
    started.acquire();
    if (!runs_once) usleep(delay_us);
    released = API(TB_Release)(handle);
    // Another object moves into the slot and the memory, where a late reader would find it.
    const int64_t dims[] = {5, 7, 1};
    TB_Handle successor = 0;
    if (kind == TB_KIND_TENSOR) API(TB_AllocateTensor)(TB_INT8, dims, 3, &successor);
    if (kind != TB_KIND_TENSOR) API(TB_AllocateStorage)(35, 0, 0, 0, &successor);
    API(TB_Release)(successor);
  });

  if (runs_once) {
    started.release();
    if (!releases && delay_us % 2 == 0) usleep(delay_us);
    call.run();
    releaser.join();
    if (releases) {
      if (function.result != "void") CHECK(call.refused() == (released == 0));
      return;
    }
    CHECK(released == 0);
    if (!call.refused()) return call.settle();
    check_refused(function, call, TB_CODE_INVALID_ARGUMENT);
    return;
  }
  call.run();
  started.release();
  const int64_t answer = call.answer();
  REQUIRE_FALSE(call.refused());
  for (int calls = 0; !call.refused(); call.run()) {
    if (call.answer() != answer) FAIL("the answer went from " << answer << " to " << call.answer());
    call.settle();
    // On a busy machine, spinning on would only keep the releaser waiting.
    if (++calls > 2000) usleep(100);
  }
  releaser.join();
  CHECK(released == 0);
  const bool cancelled =
      function.name == "TB_DrainReleaseQueue" &&
      API(TB_GetCode)(static_cast<TB_Status>(call.answer())) == TB_CODE_CANCELLED;
  check_refused(function, call, cancelled ? TB_CODE_CANCELLED : TB_CODE_INVALID_ARGUMENT);
}

std::string signal_handlers() {
  std::string handlers;
  for (int number = 1; number < SIGRTMIN; ++number) {
    struct sigaction action = {};
    sigaction(number, nullptr, &action);
    handlers += bytes_of(action.sa_handler);
  }
  return handlers;
}

}  // namespace

TEST_CASE("Loading starts no thread, opens nothing, handles no signal, and is for good") {
  const TempFile copy(read_file(LIBRARY_PATH));
  const int64_t threads = entries_in("/proc/self/task");
  const int64_t descriptors = open_descriptors();
  const std::string handlers = signal_handlers();
  void* library = dlopen(copy.path(), RTLD_NOW | RTLD_LOCAL);
  REQUIRE(library != nullptr);
  // A thread of an earlier test may still have been ending.
  CHECK(entries_in("/proc/self/task") <= threads);
  CHECK(open_descriptors() == descriptors);
  CHECK((signal_handlers() == handlers));
  dlclose(library);
  CHECK(copy.is_mapped());
}

TEST_CASE("Two fresh copies of the library refuse each other's handles") {
  const TempFile files[] = {TempFile(read_file(LIBRARY_PATH)), TempFile(read_file(LIBRARY_PATH))};
  decltype(&TB_Release) release[2];
  TB_Storage storages[2] = {};
  for (const int i : {0, 1}) {
    void* library = dlopen(files[i].path(), RTLD_NOW | RTLD_LOCAL);
    REQUIRE(library != nullptr);
    release[i] = reinterpret_cast<decltype(&TB_Release)>(dlsym(library, "TB_Release"));
    const auto allocate =
        reinterpret_cast<decltype(&TB_AllocateStorage)>(dlsym(library, "TB_AllocateStorage"));
    REQUIRE(allocate(8, 0, 0, 0, &storages[i]) == 0);
  }
  for (const int i : {0, 1})
    CHECK((release[i](storages[1 - i]) & 0xFF) == TB_CODE_INVALID_ARGUMENT);
  for (const int i : {0, 1}) CHECK(release[i](storages[i]) == 0);
}

TEST_CASE("Every function succeeds with good arguments, of each kind that it takes") {
  for (const Function& function : functions()) {
    const size_t choices = Call(function).choices();
    for (size_t choice = 0; choice < choices; ++choice) {
      CAPTURE(function.name, choice);
      check_balanced([&] {
        Call call(function, choice);
        call.run();
        check_succeeded(function, call);
      });
    }
  }
}

TEST_CASE("Every function takes 0 or NULL where its header says so") {
  for_each_parameter([](const Function& function, size_t index) {
    Call call(function);
    if (!call.arguments[index].is_optional()) return;
    call.replace(index, 0);
    call.run();
    check_succeeded(function, call);
  });
}

TEST_CASE("Every function refuses each bad argument, names it, and changes nothing") {
  size_t tried = 0;
  for_each_parameter([&](const Function& function, size_t index) {
    const size_t count = Call(function).arguments[index].bad_values().size();
    for (size_t i = 0; i < count; ++i) {
      Call call(function);
      const BadValue bad = call.arguments[index].bad_values()[i];
      INFO("bad value: " << bad.label);
      const std::string before = live() + call.state();
      const int paid = ledger.paid;
      call.replace(index, bad.value);
      call.run();
      const std::string text = check_refused(function, call, TB_CODE_INVALID_ARGUMENT);
      if (function.result == "TB_Status") {
        CHECK_THAT(text, Catch::Contains(function.parameters[index].name));
      }
      CHECK(live() + call.state() == before);
      CHECK(ledger.paid == paid);
    }
    tried += count;
  });
  std::cout << "functions swept: " << functions().size() << "\nbad arguments tried: " << tried
            << "\n";
}

TEST_CASE("Every call that takes a handle may race its release") {
  std::mt19937 random(1);
  for_each_parameter([&](const Function& function, size_t index) {
    if (Call(function).arguments[index].kinds().empty()) return;
    for (size_t round = 0; round < 20; ++round) race(function, index, round, random() % 100);
  });
}

}  // namespace test
