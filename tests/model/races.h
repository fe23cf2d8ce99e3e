// Operations on a stock that all threads use, replace and release at once. How a race goes cannot
// be foretold, so the checks are those that hold either way.
#pragma once

#include "tests/model/stock.h"

namespace model {

// Runs one operation. False if it could not be set up.
bool step_on_stock(Stock& stock, Choices& choices, bool is_misuse);

}  // namespace model
