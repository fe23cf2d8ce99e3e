#include "tests/model/ledger.h"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "tests/model/check.h"

namespace model {
namespace {

void print(const char* heading, const std::vector<Callback>& callbacks) {
  for (const auto& [name, subject, number] : callbacks) {
    std::fprintf(stderr, "%s: %s(%p, %" PRId64 ")\n", heading, name.data(), subject, number);
  }
}

}  // namespace

void Ledger::settle() {
  if (!std::is_permutation(due.begin(), due.end(), ran.begin(), ran.end())) {
    print("due", due);
    print("ran", ran);
    fail("the callbacks that ran are not those that were due");
  }
  settled += std::ssize(ran);
  due.clear();
  ran.clear();
}

Ledger& ledger() {
  thread_local Ledger of_thread;
  return of_thread;
}

void note_due(Callback callback) { ledger().due.push_back(callback); }
void note_ran(Callback callback) { ledger().ran.push_back(callback); }

}  // namespace model
