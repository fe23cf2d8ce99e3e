// Choosing an instruction set at run time. Every one gives the same bits.
#pragma once

#include <span>
#include <string_view>

#include "core/kernels/simd/vector_kernels.h"

namespace tb {

struct Isa {
  // What TENSORBUF_ISA calls it.
  std::string_view name;
  // Gives null if this CPU cannot run them. It is null itself for another family of CPUs.
  const VectorKernels* (*find_kernels)();

  const VectorKernels* kernels() const { return find_kernels ? find_kernels() : nullptr; }
};

// The first is the baseline, which has no vector code. Within a family, later ones are better.
std::span<const Isa> isas();

// The best that this CPU runs, but no better than the one that `cap` names, unless that is null or
// empty. Throws for an unknown name.
const VectorKernels& best_kernels(const char* cap);

// best_kernels() for TENSORBUF_ISA, which is read once.
const VectorKernels& chosen_kernels();

}  // namespace tb
