#include "core/formats/common/pieces.h"

#include <algorithm>
#include <string>

#include "core/formats/common/value_check.h"
#include "core/tensor/string_tensor.h"

namespace tb {
namespace {

// A power of two, so that a piece splits no byte or block; small enough to stay in the cache.
constexpr int64_t kPieceBytes = int64_t{1} << 19;

void for_each_padded_piece(const Tensor& tensor, size_t width, const TakePiece& take) {
  const StringReader strings(tensor);
  std::string piece;
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const std::string_view string = strings.at(i).substr(0, width);
    piece.append(string).append(width - string.size(), '\0');
    if (std::ssize(piece) < kPieceBytes && i + 1 < tensor.count()) continue;
    // A long string would keep the deflater from noticing an interrupt.
    for (size_t done = 0; done < piece.size(); done += kPieceBytes) {
      take(std::as_bytes(std::span(std::string_view(piece).substr(done, kPieceBytes))), i + 1);
    }
    piece.clear();
  }
}

}  // namespace

void for_each_piece(const DeclaredTensor& declared, const Tensor& tensor,
                    const CopyOptions& options, const ScaleValues& scale, bool must_be_steady,
                    const TakePiece& take) {
  const ElementType& type = *declared.type;
  if (type.is_string()) return for_each_padded_piece(tensor, declared.string_width, take);

  const bool is_in_place =
      tensor.is_contiguous() && tensor.type().id == type.id && !must_be_steady && !scale;
  const ElementType& floats = element_type(TB_FLOAT32);
  ValueCheck check(type, scale ? floats : tensor.type(), tensor, options.saturate);
  Ref<Tensor> piece, scaled;
  for (int64_t first = 0, count = 0; first < tensor.count(); first += count) {
    count = std::min(kPieceBytes * 8 / type.bits * type.block_length, tensor.count() - first);
    if (is_in_place) {
      const auto size = static_cast<size_t>(count / type.block_length * type.bits / 8);
      take({tensor.data() + first / type.block_length * type.bits / 8, size}, first + count);
      continue;
    }
    if (!piece || piece->count() != count) {
      piece = Tensor::allocate(Thread::current(), {&type, {&count, 1}});
      if (scale) scaled = Tensor::allocate(Thread::current(), {&floats, {&count, 1}});
    }
    if (scale) {
      copy_range(*scaled, tensor, first, {});
      scale({reinterpret_cast<float*>(scaled->data()), static_cast<size_t>(count)}, first);
    }
    const ValueCheck::Origin given =
        scale ? ValueCheck::Origin{*scaled, 0} : ValueCheck::Origin{tensor, first};
    copy_range(*piece, given.tensor, given.first, options);
    check.inspect(*piece, given, first);
    take(piece->storage().host_bytes(), first + count);
  }
  check.finish();
}

}  // namespace tb
