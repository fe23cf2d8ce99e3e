#include "core/kernels/convert/small_float.h"
#include "core/kernels/simd/vector/functions.h"
#include "core/tensor/element_type.h"

#if HWY_TARGET == HWY_AVX3
// Wider vectors pay only where a kernel computes much for each byte, or AVX2 lacks an instruction.
// For the rest this row has AVX2's kernels, and the linker drops its own.
namespace tb::vector::avx2 {
#define TB_ALSO(name) decltype(avx512::name) name
TB_ALSO(find_cast);
TB_ALSO(find_is_nonzero);
TB_ALSO(find_decoder);
TB_ALSO(find_encoder);
TB_ALSO(find_dequantizer);
TB_ALSO(transpose);
TB_ALSO(fold_crc32);
Kernel clamp_float32, scale_and_bias, copy_bytes, pack_nibbles, unpack_nibbles;
Kernel round_to_odd_float32, add_imaginary_zero_float32;
}  // namespace tb::vector::avx2

namespace tb::vector::avx512 {
namespace {

namespace usual = avx2;

Kernel* best_cast(const ElementType& to, const ElementType& from) {
  const bool is_new = from.is_integer() && from.bits == 64 && !to.is_integer();
  return is_new ? find_cast_of_int64(to, from) : usual::find_cast(to, from);
}

Kernel* best_encoder(const SmallFloat& type) {
  return type.encode == tb::encode_bfloat16 ? encode_bfloat16 : usual::find_encoder(type);
}

}  // namespace
}  // namespace tb::vector::avx512
#else
namespace tb::vector::TB_ISA {
namespace usual = vector::TB_ISA;
constexpr auto best_cast = find_cast;
constexpr auto best_encoder = find_encoder;
}  // namespace tb::vector::TB_ISA
#endif

namespace tb {

namespace row = vector::TB_ISA;

// Such as avx2_kernels. It is all that the rest of the library sees of this folder.
extern constinit const VectorKernels HWY_CONCAT(TB_ISA, _kernels){
    .granule = row::kGranule,
    // Arm's cores notice a run of whole lines by themselves.
    .can_stream = HWY_ARCH_X86 == 1,
    .find_cast = row::best_cast,
    .find_is_nonzero = row::usual::find_is_nonzero,
    .find_decoder = row::usual::find_decoder,
    .find_encoder = row::best_encoder,
    .find_dequantizer = row::usual::find_dequantizer,
    .find_quantizer = row::find_quantizer,
    .clamp_float32 = row::usual::clamp_float32,
    .scale_and_bias = row::usual::scale_and_bias,
    .copy_bytes = row::usual::copy_bytes,
    .round_to_odd_float32 = row::usual::round_to_odd_float32,
    .add_imaginary_zero_float32 = row::usual::add_imaginary_zero_float32,
    .pack_nibbles = row::usual::pack_nibbles,
    .unpack_nibbles = row::usual::unpack_nibbles,
    .transpose = row::usual::transpose,
    // Not every Arm core can multiply without carries.
    .fold_crc32 = HWY_ARCH_X86 ? row::usual::fold_crc32 : nullptr,
};

}  // namespace tb
