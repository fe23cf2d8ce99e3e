#include "core/kernels/simd/isa.h"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <string>

#include "core/base/error.h"
#include "core/os/process.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

// A row that this build has code for: vector/table.cc defines its kernels.
#define TB_BUILT(name, cpu_runs_it)                    \
  {#name, []() -> const VectorKernels* {               \
     extern const VectorKernels name##_kernels;        \
     return (cpu_runs_it) ? &name##_kernels : nullptr; \
   }}

#if defined(__x86_64__)
#define TB_X86_64(name, ...) TB_BUILT(name, cpu_has({__VA_ARGS__}))
#else
#define TB_X86_64(name, ...) {#name, nullptr}
#endif

#if defined(__aarch64__)
#define TB_AARCH64(name, cpu_runs_it) TB_BUILT(name, cpu_runs_it)
#else
#define TB_AARCH64(name, cpu_runs_it) {#name, nullptr}
#endif

namespace tb {
namespace {

#if defined(__x86_64__)
// Bits of CPUID's answers, and of XCR0, which tells which registers the system saves.
struct X86Features {
  unsigned leaf1_ecx = 0, leaf7_ebx = 0, xcr0 = 0;
};

bool cpu_has(X86Features needed) {
  X86Features found;
  unsigned unused = 0;
  __get_cpuid(1, &unused, &unused, &found.leaf1_ecx, &unused);
  __get_cpuid_count(7, 0, &unused, &found.leaf7_ebx, &unused, &unused);
  if (found.leaf1_ecx & bit_OSXSAVE) {
    asm volatile("xgetbv" : "=a"(found.xcr0), "=d"(unused) : "c"(0));
  }
  return (needed.leaf1_ecx & ~found.leaf1_ecx) == 0 && (needed.leaf7_ebx & ~found.leaf7_ebx) == 0 &&
         (needed.xcr0 & ~found.xcr0) == 0;
}
#endif

constexpr VectorKernels kNoVectorKernels;

// Threads that race to fill this all store the same value.
constinit std::atomic<const VectorKernels*> chosen{nullptr};

}  // namespace

// The dispatch table. A row asks the CPU for every extension that its flags in instruction_sets.txt
// turn on. It is outside the unnamed namespace, which would capture the rows' `extern`s.
constexpr Isa kIsas[] = {
    {"baseline", [] { return &kNoVectorKernels; }},
    TB_X86_64(avx2, .leaf1_ecx = bit_AVX | bit_FMA | bit_F16C | bit_AES | bit_PCLMUL,
              .leaf7_ebx = bit_AVX2 | bit_BMI | bit_BMI2, .xcr0 = 0b110),
    TB_X86_64(avx512, .leaf1_ecx = bit_AVX | bit_FMA | bit_F16C | bit_AES | bit_PCLMUL,
              .leaf7_ebx = bit_AVX2 | bit_BMI | bit_BMI2 | bit_AVX512F | bit_AVX512VL |
                           bit_AVX512DQ | bit_AVX512BW,
              .xcr0 = 0b1110'0110),
    TB_AARCH64(neon, true),
};

std::span<const Isa> isas() { return kIsas; }

namespace {

const Isa& isa_named(std::string_view name) {
  const Isa* found = std::ranges::find(kIsas, name, &Isa::name);
  if (found != std::end(kIsas)) return *found;
  std::string names;
  for (const Isa& isa : kIsas) {
    if (!names.empty()) names += &isa == &isas().back() ? " or " : ", ";
    names += quote(isa.name);
  }
  fail(TB_CODE_FAILED_PRECONDITION, "the environment variable TENSORBUF_ISA is ", quote(name),
       ", but must be ", names);
}

}  // namespace

const VectorKernels& best_kernels(const char* cap) {
  const Isa* isa = &isas().back();
  if (cap && *cap) {
    isa = &isa_named(cap);
    if (!isa->find_kernels) return kNoVectorKernels;
  }
  for (;; --isa) {
    if (const VectorKernels* kernels = isa->kernels()) return *kernels;
  }
}

const VectorKernels& chosen_kernels() {
  const VectorKernels* kernels = chosen.load(std::memory_order_relaxed);
  if (!kernels) [[unlikely]] {
    kernels = &best_kernels(os::variable("TENSORBUF_ISA"));
    chosen.store(kernels, std::memory_order_relaxed);
  }
  return *kernels;
}

}  // namespace tb
