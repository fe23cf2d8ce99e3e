#include "core/kernels/copy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/kernels/dequantize.h"
#include "core/kernels/execute.h"
#include "core/kernels/row_major_range.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

// From a block type, this is the step after dequantizing.
Conversion conversion_for(const ElementType& to, const ElementType& from, CopyOptions options) {
  if (to.id == from.id) return {};
  if (to.is_block() || (from.is_block() && !can_dequantize(from))) {
    fail(TB_CODE_UNIMPLEMENTED, "cannot convert ", from.name, " to ", to.name,
         "; tensorbuf only holds the raw blocks");
  }
  return {to, from.is_block() ? element_type(TB_FLOAT32) : from, options.saturate, chosen_isa()};
}

Operand source_of(const Tensor& tensor) {
  // A plan never writes through its source.
  return {&tensor.type(), const_cast<std::byte*>(tensor.readable_data()), tensor.strides().data()};
}

Operand target_of(const Tensor& tensor) {
  return {&tensor.type(), tensor.writable_data(), tensor.strides().data()};
}

// The bits of a packed tensor's last byte that hold no element. They may be a parent tensor's.
std::byte spare_bits(const Tensor& tensor) {
  const int64_t used = tensor.count() % 8 * tensor.type().bits % 8;
  return used == 0 ? std::byte{0} : std::byte{0xFF} << used;
}

// Like memmove, but keeps the target's `spare` bits in the last byte.
void move_bytes(std::byte* to, const std::byte* from, size_t size, std::byte spare) {
  if (spare == std::byte{0}) {
    std::memmove(to, from, size);
    return;
  }
  const std::byte last = (from[size - 1] & ~spare) | (to[size - 1] & spare);
  std::memmove(to, from, size - 1);
  to[size - 1] = last;
}

// Whether the copy is only a move of one range of bytes.
bool is_plain(const Tensor& to, const Tensor& from, const Conversion& conversion) {
  return conversion.is_empty() && to.type().bits == from.type().bits && to.is_contiguous() &&
         from.is_contiguous();
}

bool may_overlap(const Tensor& tensor, std::span<const std::byte> bytes) {
  const Extent extent = measure(tensor.layout());
  const auto first = reinterpret_cast<uintptr_t>(tensor.data());
  const auto other = reinterpret_cast<uintptr_t>(bytes.data());
  return first + extent.begin < other + bytes.size() && other < first + extent.end;
}

void dequantize_values(const Tensor& to, const Tensor& from, const Conversion& conversion) {
  const std::span blocks(from.data(), from.byte_size());
  const Ref<Tensor> source =
      may_overlap(to, blocks) ? clone_tensor(from, from.type()) : share(from);
  const ElementType& type = from.type();
  if (to.type().id == TB_FLOAT32 && to.is_contiguous()) {
    return dequantize(type, source->data(), to.data(), to.count());
  }
  constexpr int64_t kStagedValues = 4096;
  alignas(64) std::array<std::byte, kStagedValues * sizeof(float)> staged;
  for (int64_t first = 0; first < to.count(); first += kStagedValues) {
    const int64_t count = std::min(kStagedValues, to.count() - first);
    dequantize(type, source->data() + first / type.block_length * type.bytes(), staged.data(),
               count);
    RowMajorRange(to, first, count)
        .for_each_box(element_type(TB_FLOAT32), staged.data(), [&](Ints dims, auto box, auto flat) {
          execute(Plan(dims, box, flat), conversion);
        });
  }
}

void copy_values(const Tensor& to, const Tensor& from, const Conversion& conversion) {
  const Operand target = target_of(to), source = source_of(from);
  if (to.count() == 0) return;
  if (from.type().is_block() && !to.type().is_block()) {
    return dequantize_values(to, from, conversion);
  }
  if (is_plain(to, from, conversion)) {
    return move_bytes(target.data, source.data, to.byte_size(), spare_bits(to));
  }
  const Plan plan(to.dims(), target, source);
  if (plan.is_in_place() || !plan.may_overlap()) return execute(plan, conversion);
  const Ref<Tensor> snapshot = clone_tensor(from, from.type());
  execute(Plan(to.dims(), target, source_of(*snapshot)), conversion);
}

void check_length(const Tensor& tensor, size_t length) {
  if (length > static_cast<size_t>(tensor.byte_size())) {
    fail(TB_CODE_OUT_OF_RANGE, "length is ", length, " bytes, but ",
         describe_shape(tensor.layout()), " has ", tensor.byte_size());
  }
  if (length % unpacked_bytes(tensor.type()) != 0) {
    fail_argument("length is ", length, " bytes, which is not a whole number of ",
                  tensor.type().bytes(), "-byte ", tensor.type().name, " elements");
  }
}

std::byte spare_bits_within(const Tensor& tensor, size_t length) {
  return length == static_cast<size_t>(tensor.byte_size()) ? spare_bits(tensor) : std::byte{0};
}

// Memory to stand in for `bytes` if they may overlap the strided tensor; otherwise null.
Ref<Storage> staging_for(const Tensor& tensor, std::span<const std::byte> bytes) {
  if (!may_overlap(tensor, bytes)) return {};
  return allocate_storage(Thread::current(), bytes.size());
}

RowMajorRange prefix(const Tensor& strided, size_t length) {
  return {strided, 0, static_cast<int64_t>(length) / strided.type().bytes()};
}

}  // namespace

void copy_tensor(const Tensor& to, const Tensor& from, CopyOptions options) {
  if (!std::ranges::equal(to.dims(), from.dims())) {
    fail_argument("cannot copy ", describe_shape(from.layout()), " to ",
                  describe_shape(to.layout()), ": the shapes differ");
  }
  copy_values(to, from, conversion_for(to.type(), from.type(), options));
}

Ref<Tensor> clone_tensor(const Tensor& from, const ElementType& type, CopyOptions options) {
  check_convertible(type, from);  // before as much is allocated
  Ref<Tensor> clone = Tensor::allocate(Thread::current(), {&type, from.dims()}, from.name());
  if (spare_bits(*clone) != std::byte{0}) clone->data()[clone->byte_size() - 1] = std::byte{0};
  copy_values(*clone, from, conversion_for(type, from.type(), options));
  return clone;
}

void copy_range(const Tensor& to, const Tensor& from, int64_t first, CopyOptions options) {
  if (from.is_contiguous()) {
    const int64_t count = from.count();
    return copy_tensor(to, *slice(*reshape(from, {&count, 1}), 0, first, to.count()), options);
  }
  const Conversion conversion = conversion_for(to.type(), from.type(), options);
  from.readable_data();
  RowMajorRange(from, first, to.count())
      .for_each_box(to.type(), to.writable_data(), [&](Ints dims, auto box, auto flat) {
        execute(Plan(dims, flat, box), conversion);
      });
}

void check_convertible(const ElementType& to, const Tensor& from) {
  conversion_for(to, from.type(), {});
  from.readable_data();
}

void read_bytes(const Tensor& from, std::span<std::byte> to) {
  const Operand source = source_of(from);
  check_length(from, to.size());
  if (to.empty()) return;
  if (from.is_contiguous()) {
    std::memmove(to.data(), source.data, to.size());
    to.back() &= ~spare_bits_within(from, to.size());
    return;
  }
  const Ref<Storage> staged = staging_for(from, to);
  prefix(from, to.size())
      .for_each_box(from.type(), staged ? staged->data() : to.data(),
                    [](Ints dims, auto box, auto flat) { execute(Plan(dims, flat, box), {}); });
  if (staged) std::memcpy(to.data(), staged->data(), to.size());
}

void write_bytes(const Tensor& to, std::span<const std::byte> from) {
  const Operand target = target_of(to);
  check_length(to, from.size());
  if (from.empty()) return;
  if (to.is_contiguous()) {
    return move_bytes(target.data, from.data(), from.size(), spare_bits_within(to, from.size()));
  }
  const Ref<Storage> staged = staging_for(to, from);
  if (staged) std::memcpy(staged->data(), from.data(), from.size());
  prefix(to, from.size())
      .for_each_box(to.type(), staged ? staged->data() : from.data(),
                    [](Ints dims, auto box, auto flat) { execute(Plan(dims, box, flat), {}); });
}

}  // namespace tb
