#include "core/kernels/simd/isa.h"

#include <atomic>
#include <cstdlib>
#include <string_view>

#include "core/base/error.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace tb {
namespace {

constexpr int kUndecided = -1;

// Threads that race to fill this all store the same value.
constinit std::atomic<int> chosen{kUndecided};

// Checks for every extension that the *_vector.cc files are compiled with.
Isa cpu_isa() {
#if defined(__x86_64__)
  constexpr unsigned kLeaf1 = bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_AES | bit_PCLMUL;
  constexpr unsigned kLeaf7 = bit_AVX2 | bit_BMI | bit_BMI2;
  constexpr unsigned kSystemSavesYmm = 0b110;
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || (ecx & kLeaf1) != kLeaf1) return Isa::kBaseline;
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || (ebx & kLeaf7) != kLeaf7) {
    return Isa::kBaseline;
  }
  asm volatile("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
  if ((eax & kSystemSavesYmm) != kSystemSavesYmm) return Isa::kBaseline;
#endif
  return kVectorIsa;
}

}  // namespace

Isa best_isa(const char* cap) {
  const std::string_view name = cap ? cap : "";
  if (name == "baseline") return Isa::kBaseline;
  if (name.empty()) return cpu_isa();
  if (name == "avx2" || name == "neon") {
    return kVectorIsa == (name == "avx2" ? Isa::kAvx2 : Isa::kNeon) ? cpu_isa() : Isa::kBaseline;
  }
  fail(TB_CODE_FAILED_PRECONDITION, "the environment variable TENSORBUF_ISA is ", quote(name),
       ", but must be \"baseline\", \"avx2\" or \"neon\"");
}

Isa chosen_isa() {
  int isa = chosen.load(std::memory_order_relaxed);
  if (isa == kUndecided) {
    isa = static_cast<int>(best_isa(std::getenv("TENSORBUF_ISA")));
    chosen.store(isa, std::memory_order_relaxed);
  }
  return static_cast<Isa>(isa);
}

}  // namespace tb
