#include "tests/abi/faults/injector.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <new>

namespace test {
namespace {

// A job that makes more calls than this is taken never to end.
constexpr int64_t kMaxCalls = 100'000;

// Only one thread at a time is in the library: see interposers.cc.
struct Run {
  std::optional<Fault> fault;
  int64_t calls = 0;
  int64_t interruptions = 0;
  std::array<Strike, 64> strikes{};
  size_t strike_count = 0;
  std::array<char, 2048> complaint{};
};

// In shared memory, so that a fork's child is part of the run.
Run& run() {
  static Run& shared = *new (
      mmap(nullptr, sizeof(Run), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)) Run;
  return shared;
}

std::atomic<bool> is_exposed = false;

const Failure* choose_failure(const Fault& fault, const FallibleCall& call) {
  const int64_t index = run().calls++;
  if (index > kMaxCalls) complain("the job does not end, but goes on calling ", call.name);
  if (index < fault.skipped || index > kMaxCalls) return nullptr;
  if (index == fault.skipped) return &call.failures[fault.way % call.failures.size()];
  if (fault.spell == Fault::kOnce) return nullptr;

  const Strike& first = run().strikes[0];
  if (fault.spell == Fault::kRepeats && &call != first.call) return nullptr;
  const Failure* failure = &call == first.call ? first.failure : &call.failures[0];
  return failure->error == EINTR && ++run().interruptions % 3 == 0 ? nullptr : failure;
}

void record(const FallibleCall& call, const Failure& failure) {
  const size_t place = std::ranges::find(strikes(), &failure, &Strike::failure) - strikes().begin();
  run().strikes.at(place) = {&call, &failure, true};
  run().strike_count = std::max(run().strike_count, place + 1);
}

}  // namespace

void begin_run(const std::optional<Fault>& fault) {
  // The lists are made at their first use, which must not be from inside malloc.
  fallible_calls();
  infallible_calls();
  run() = {fault};
}

Exposure::Exposure() {
  for (Strike& strike : run().strikes) strike.is_recent = false;
  is_exposed = true;
}

Exposure::~Exposure() { is_exposed = false; }

void sheltered(const std::function<void()>& work) {
  const Run interrupted = run();
  const bool was_exposed = is_exposed;
  run().fault.reset();
  work();
  run().fault = interrupted.fault;
  run().strikes = interrupted.strikes;
  is_exposed = was_exposed;
}

const Failure* failure_of(std::string_view name) {
  if (!is_exposed) return nullptr;
  const std::optional<Fault>& fault = run().fault;
  if (!fault || (name == kAllocation) != (fault->kind == Fault::kOfAllocation)) return nullptr;
  if (!fault->only.empty() && name != fault->only) return nullptr;

  const auto call = std::ranges::find(fallible_calls(), name, &FallibleCall::name);
  if (call == fallible_calls().end()) {
    if (!infallible_calls().contains(name)) complain("system_calls.cc does not list ", name);
    return nullptr;
  }
  const Failure* failure = choose_failure(*fault, *call);
  if (failure) record(*call, *failure);
  return failure;
}

std::span<const Strike> strikes() { return {run().strikes.data(), run().strike_count}; }

bool was_struck(std::string_view name, int error) {
  return std::ranges::any_of(strikes(), [&](const Strike& strike) {
    return strike.call->name == name && strike.failure->error == error;
  });
}

void complain(std::string_view problem, std::string_view subject) {
  if (*complaint() != '\0') return;
  std::snprintf(run().complaint.data(), run().complaint.size(), "%.*s%.*s",
                static_cast<int>(problem.size()), problem.data(), static_cast<int>(subject.size()),
                subject.data());
}

const char* complaint() { return run().complaint.data(); }

}  // namespace test
