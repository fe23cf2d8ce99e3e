#include "core/kernels/simd/vector/functions.h"

namespace tb {

// Such as avx2_kernels. It is all that the rest of the library sees of this folder.
extern constinit const VectorKernels HWY_CONCAT(TB_ISA, _kernels){
    .granule = vector::TB_ISA::kGranule,
    // Arm's cores notice a run of whole lines by themselves.
    .can_stream = HWY_ARCH_X86 == 1,
    .find_cast = vector::TB_ISA::find_cast,
    .find_is_nonzero = vector::TB_ISA::find_is_nonzero,
    .find_decoder = vector::TB_ISA::find_decoder,
    .find_encoder = vector::TB_ISA::find_encoder,
    .find_dequantizer = vector::TB_ISA::find_dequantizer,
    .find_quantizer = vector::TB_ISA::find_quantizer,
    .clamp_float32 = vector::TB_ISA::clamp_float32,
    .scale_and_bias = vector::TB_ISA::scale_and_bias,
    .copy_bytes = vector::TB_ISA::copy_bytes,
    .round_to_odd_float32 = vector::TB_ISA::round_to_odd_float32,
    .add_imaginary_zero_float32 = vector::TB_ISA::add_imaginary_zero_float32,
    .pack_nibbles = vector::TB_ISA::pack_nibbles,
    .unpack_nibbles = vector::TB_ISA::unpack_nibbles,
    .transpose = vector::TB_ISA::transpose,
    // Not every Arm core can multiply without carries.
    .fold_crc32 = HWY_ARCH_X86 ? vector::TB_ISA::fold_crc32 : nullptr,
};

}  // namespace tb
