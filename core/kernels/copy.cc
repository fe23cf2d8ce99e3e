#include "core/kernels/copy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/kernels/convert/dequantize.h"
#include "core/kernels/walk/execute.h"
#include "core/kernels/walk/row_major_range.h"

namespace tb {
namespace {

Operand source_of(const Tensor& tensor) {
  // A plan never writes through its source.
  return {&tensor.type(), const_cast<std::byte*>(tensor.readable_data()), tensor.strides().data()};
}

Operand target_of(const Tensor& tensor) {
  return {&tensor.type(), tensor.writable_data(), tensor.strides().data()};
}

// Like memmove, but keeps the target's `spare` bits in the last byte.
void move_bytes(std::byte* to, const std::byte* from, int64_t size, std::byte spare,
                int32_t max_threads = 0) {
  if (spare != std::byte{0}) {
    const std::byte last = (from[size - 1] & ~spare) | (to[size - 1] & spare);
    move_bytes(to, from, size - 1, std::byte{0}, max_threads);
    to[size - 1] = last;
    return;
  }
  if (size >= kThreadedBytes / 2) {
    constexpr int64_t kAdjacent = 1;
    const ElementType* byte = &element_type(TB_UINT8);
    const Plan plan({&size, 1}, {byte, to, &kAdjacent},
                    {byte, const_cast<std::byte*>(from), &kAdjacent});
    if (!plan.may_overlap()) return execute(plan, Recipe(max_threads));
  }
  std::memmove(to, from, size);
}

// Whether the copy is only a move of one range of bytes.
bool is_move(const Tensor& to, const Tensor& from, const Conversion& conversion) {
  return conversion.is_empty() && to.type().bits == from.type().bits && to.is_contiguous() &&
         from.is_contiguous();
}

bool may_overlap(const Tensor& tensor, std::span<const std::byte> bytes) {
  const Extent extent = measure(tensor.layout());
  return overlap({tensor.data() + extent.begin, tensor.data() + extent.end}, bytes);
}

// Of the same shared memory, so that addresses do not show an overlap.
bool are_two_mappings(const Storage& one, const Storage& other) {
  const uint64_t inode = one.shared_inode();
  return inode != 0 && &one != &other && inode == other.shared_inode();
}

void copy_to_box(const Box& box, const Recipe& recipe) {
  execute(Plan(box.dims, box.in_tensor, box.flat, recipe.varying_axes), recipe, box.origin);
}

void copy_from_box(const Box& box, const Recipe& recipe) {
  execute(Plan(box.dims, box.flat, box.in_tensor, recipe.varying_axes), recipe, box.origin);
}

void copy_values(const Tensor& to, const Tensor& from, const Recipe& recipe);

// The same bits in new, contiguous memory.
Ref<Tensor> snapshot_of(const Tensor& tensor, int32_t max_threads) {
  Ref<Tensor> snapshot = Tensor::allocate(Thread::current(), {&tensor.type(), tensor.dims()});
  copy_values(*snapshot, tensor, Recipe(max_threads));
  return snapshot;
}

void dequantize_values(const Tensor& to, const Tensor& from, const Recipe& recipe) {
  const std::span blocks(from.data(), from.byte_size());
  const Ref<Tensor> source =
      may_overlap(to, blocks) ? snapshot_of(from, recipe.max_threads) : share(from);
  const ElementType& type = from.type();
  if (recipe.conversion.is_empty() && to.is_contiguous()) {
    return dequantize(type, source->data(), to.data(), to.count());
  }
  constexpr int64_t kStagedValues = int64_t{16} * ElementType::kMaxBlockLength;
  alignas(64) std::array<std::byte, kStagedValues * sizeof(float)> staged;
  for (int64_t first = 0; first < to.count(); first += kStagedValues) {
    const int64_t count = std::min(kStagedValues, to.count() - first);
    dequantize(type, source->data() + first / type.block_length * type.bytes(), staged.data(),
               count);
    RowMajorRange(to, first, count)
        .for_each_box(element_type(TB_FLOAT32), staged.data(),
                      [&](const Box& box) { copy_to_box(box, recipe); });
  }
}

void copy_values(const Tensor& to, const Tensor& from, const Recipe& recipe) {
  const Operand target = target_of(to), source = source_of(from);
  if (to.count() == 0) return;
  if (from.type().is_block() && !to.type().is_block()) return dequantize_values(to, from, recipe);
  if (is_move(to, from, recipe.conversion)) {
    return move_bytes(target.data, source.data, to.byte_size(), to.spare_bits(),
                      recipe.max_threads);
  }
  const Plan plan(to.dims(), target, source, recipe.varying_axes);
  if (plan.is_in_place() || !plan.may_overlap()) return execute(plan, recipe);
  const Ref<Tensor> snapshot = snapshot_of(from, recipe.max_threads);
  execute(Plan(to.dims(), target, source_of(*snapshot), recipe.varying_axes), recipe);
}

std::byte spare_bits_within(const Tensor& tensor, size_t length) {
  return length == static_cast<size_t>(tensor.byte_size()) ? tensor.spare_bits() : std::byte{0};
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

void check_same_shape(const Tensor& to, const Tensor& from) {
  if (std::ranges::equal(to.dims(), from.dims())) return;
  fail_argument("cannot copy ", describe_shape(from.layout()), " to ", describe_shape(to.layout()),
                ": the shapes differ");
}

void check_length(const Tensor& tensor, size_t length) {
  tensor.storage().check_has_data();
  if (tensor.type().is_string()) return;  // refused at any length, for a better reason
  if (length > static_cast<size_t>(tensor.byte_size())) {
    fail(TB_CODE_OUT_OF_RANGE, "length is ", length, " bytes, but ",
         describe_shape(tensor.layout()), " has ", tensor.byte_size());
  }
  if (length % unpacked_bytes(tensor.type()) != 0) {
    fail_argument("length is ", length, " bytes, which is not a whole number of ",
                  tensor.type().bytes(), "-byte ", tensor.type().name, " elements");
  }
}

void copy_tensor(const Tensor& to, const Tensor& from, CopyOptions options) {
  check_same_shape(to, from);
  const Recipe recipe(to.type(), to.quantization(), from, options);
  if (are_two_mappings(to.storage().root(), from.storage().root())) [[unlikely]] {
    return copy_values(to, *snapshot_of(from, recipe.max_threads), recipe);
  }
  copy_values(to, from, recipe);
}

Ref<Tensor> clone_as(const Tensor& from, const Description& description, CopyOptions options,
                     const AllocateOptions& allocation) {
  const ElementType& type = *description.layout.type;
  check_has_values(type);
  const Attributes* attributes = description.attributes;
  const Recipe recipe(type, attributes ? attributes->quantization.get() : nullptr, from, options);
  from.readable_data();  // before as much is allocated
  Ref<Tensor> clone = Tensor::allocate_as(description, allocation);
  if (clone->spare_bits() != std::byte{0}) clone->data()[clone->byte_size() - 1] = std::byte{0};
  copy_values(*clone, from, recipe);
  return clone;
}

void copy_range(const Tensor& to, const Tensor& from, int64_t first, CopyOptions options) {
  const Recipe recipe(to.type(), nullptr, from, options);
  if (from.is_contiguous() && recipe.varying_axes == 0) {
    // The part is only a view of the bits: the recipe has the quantization.
    const ElementType& type = from.type();
    const int64_t skipped = measure_row_major(type, {&first, 1}).byte_size;
    const Description part{{&type, to.dims()}, from.byte_offset() + skipped};
    return copy_values(to, *Tensor::over(share(from.storage()), part), recipe);
  }
  from.readable_data();
  RowMajorRange(from, first, to.count())
      .for_each_box(to.type(), to.writable_data(),
                    [&](const Box& box) { copy_from_box(box, recipe); });
}

void check_convertible(const ElementType& to, const Tensor& from) {
  const Recipe checked(to, nullptr, from, {});
  from.readable_data();
}

void read_bytes(const Tensor& from, std::span<std::byte> to) {
  const Operand source = source_of(from);
  check_length(from, to.size());
  if (to.empty()) return;
  if (from.is_contiguous()) {
    move_bytes(to.data(), source.data, std::ssize(to), std::byte{0});
    to.back() &= ~spare_bits_within(from, to.size());
    return;
  }
  const Ref<Storage> staged = staging_for(from, to);
  prefix(from, to.size())
      .for_each_box(from.type(), staged ? staged->data() : to.data(),
                    [](const Box& box) { copy_from_box(box, Recipe()); });
  if (staged) std::memcpy(to.data(), staged->data(), to.size());
}

void write_bytes(const Tensor& to, std::span<const std::byte> from) {
  const Operand target = target_of(to);
  check_length(to, from.size());
  if (from.empty()) return;
  if (to.is_contiguous()) {
    return move_bytes(target.data, from.data(), std::ssize(from),
                      spare_bits_within(to, from.size()));
  }
  const Ref<Storage> staged = staging_for(to, from);
  if (staged) std::memcpy(staged->data(), from.data(), from.size());
  prefix(to, from.size())
      .for_each_box(to.type(), staged ? staged->data() : from.data(),
                    [](const Box& box) { copy_to_box(box, Recipe()); });
}

}  // namespace tb
