// Assertions that hold for a call of any function.
#pragma once

#include <catch2/catch.hpp>

#include "tests/abi/call.h"
#include "tests/capi/files.h"

namespace test {

// Runs `body`, which must leave nothing live, and must have had each callback that it was owed,
// once and outside any getter.
template <class Body>
void check_balanced(Body body) {
  const std::string before = live();
  const int64_t descriptors = open_descriptors();
  ledger.owed = ledger.paid = ledger.paid_in_getter = 0;
  body();
  CHECK(live() == before);
  CHECK(open_descriptors() == descriptors);
  CHECK(ledger.paid == ledger.owed);
  CHECK(ledger.paid_in_getter == 0);
}

// Calls `visit(function, index)` for every parameter of every function.
template <class Visit>
void for_each_parameter(Visit visit) {
  for (const Function& function : functions()) {
    for (size_t index = 0; index < function.parameters.size(); ++index) {
      INFO(function.name << ", parameter " << function.parameters[index].name);
      check_balanced([&] { visit(function, index); });
    }
  }
}

inline void check_succeeded(const Function& function, Call& call) {
  INFO((function.is_getter() ? "" : message(static_cast<TB_Status>(call.answer()))));
  REQUIRE_FALSE(call.refused());
  call.settle();
}

// Gives the message, if the function has one.
inline std::string check_refused(const Function& function, const Call& call, int32_t code) {
  if (function.result != "void") REQUIRE(call.refused());
  CHECK_THAT(call.left_wrong(), Catch::Equals(""));
  if (function.result != "TB_Status") return "";
  const auto status = static_cast<TB_Status>(call.answer());
  INFO(message(status));
  CHECK(API(TB_GetCode)(status) == code);
  CHECK(status != code);
  return message(status);
}

}  // namespace test
