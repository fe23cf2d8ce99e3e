// Choosing vector code at run time.
#pragma once

#include <cstdint>

namespace tb {

// Every instruction set gives the same bits.
enum class Isa : uint8_t { kBaseline, kAvx2, kNeon };

// What the *_vector.cc files are compiled for. Their functions, in tb::vector, may be called only
// when it is the chosen one. Where it is kBaseline they do not exist, so name them only under
// `if constexpr (kHasVectorCode)`.
#if defined(__x86_64__)
constexpr Isa kVectorIsa = Isa::kAvx2;
#elif defined(__aarch64__)
constexpr Isa kVectorIsa = Isa::kNeon;
#else
constexpr Isa kVectorIsa = Isa::kBaseline;
#endif
constexpr bool kHasVectorCode = kVectorIsa != Isa::kBaseline;

// The best that this CPU runs, but no better than the one that `cap` names, unless that is null or
// empty. Throws for an unknown name.
Isa best_isa(const char* cap);

// best_isa() for TENSORBUF_ISA, which is read once.
Isa chosen_isa();

}  // namespace tb
