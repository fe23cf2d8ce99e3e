// One call of each function in the headers, as the first call of a new thread.
#include <cerrno>
#include <thread>

#include "tests/abi/call.h"
#include "tests/abi/faults/steps.h"
#include "tests/abi/faults/sweep.h"

namespace test {
namespace {

// A writer is documented to end when it cannot write.
bool can_be_tried_again(const Function& function) {
  return function.name != "TB_WriterWriteTensor" && function.name != "TB_WriterCommit";
}

void check_failed(const Function& function, const Call& call) {
  if (function.is_getter()) {
    expect(!strikes().empty(), "the getter has no answer");
  } else {
    check_fits(static_cast<TB_Status>(call.answer()));
  }
  // Letting go needs nothing but the thread's state.
  expect(function.name != "TB_Release" || was_struck("pthread_setspecific", ENOMEM),
         "a release failed");
  // See saving_jobs.cc.
  if (was_struck("fsync of a folder", EIO)) return;
  expect(call.left_wrong().empty(), "the failure changed " + call.left_wrong());
}

void call_once(const Function& function, size_t choice) {
  Call call(function, choice);
  const std::string before = call.state();
  std::thread([&] {
    const Exposure exposure;
    call.run();
  }).join();
  if (call.refused()) {
    check_failed(function, call);
    expect(call.state() == before, "the failure changed an object to " + call.state());
    if (!can_be_tried_again(function)) return;
    call.run();
    expect(!call.refused(), "the call fails again with no fault");
  } else {
    check_fits(0);
  }
  call.settle();
}

}  // namespace

std::vector<Job> function_jobs() {
  std::vector<Job> jobs;
  for (const Function& function : functions()) {
    const size_t choices = Call(function).choices();
    for (size_t choice = 0; choice < choices; ++choice) {
      jobs.push_back(
          {function.name + (choices > 1 ? " " + std::to_string(choice) : ""), [&function, choice] {
             call_once(function, choice);
             return "";
           }});
    }
  }
  return jobs;
}

}  // namespace test
