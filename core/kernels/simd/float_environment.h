// Keeping conversions apart from the caller's floating-point settings.
#pragma once

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif defined(__aarch64__)
#include <cstdint>
#else
#include <cfenv>
#endif

namespace tb {

// While one lives, this thread rounds to nearest even, keeps subnormals and traps on nothing. Then
// the caller's modes and exception flags come back. Compilers may move arithmetic past these
// changes, so do it in functions that they cannot inline, as kernels are.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

#if defined(__x86_64__)
  // <cfenv> would also save the x87 unit, which is slow and which no kernel uses.
  DefaultFloatEnvironment() : saved_(_mm_getcsr()) {
    if ((saved_ & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultFloatEnvironment() { _mm_setcsr(saved_); }

 private:
  unsigned saved_;
#elif defined(__aarch64__)
  // <cfenv> would leave the modes for default NaNs and the alternative float16 as they are.
  DefaultFloatEnvironment() {
    asm volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(modes_), "=r"(flags_) : : "memory");
    if (modes_ != 0) asm volatile("msr fpcr, xzr" : : : "memory");
  }
  ~DefaultFloatEnvironment() {
    if (modes_ != 0) asm volatile("msr fpcr, %0" : : "r"(modes_) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(flags_) : "memory");
  }

 private:
  uint64_t modes_, flags_;
#else
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_;
#endif
};

}  // namespace tb
