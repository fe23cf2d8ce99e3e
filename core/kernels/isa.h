// Choosing vector code at run time.
#pragma once

#include <cstdint>

namespace tb {

// Every instruction set gives the same bits. Later ones are preferred.
enum class Isa : uint8_t { kBaseline, kAvx2 };

// The best that this CPU runs, but no better than the one that `cap` names, unless that is null or
// empty. Throws for an unknown name.
Isa best_isa(const char* cap);

// best_isa() for TENSORBUF_ISA, which is read once.
Isa chosen_isa();

}  // namespace tb
