#include "core/kernels/copy.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

#include "core/kernels/execute.h"

namespace tb {
namespace {

Conversion conversion_for(const ElementType& to, const ElementType& from, CopyOptions options) {
  return to.id == from.id ? Conversion() : Conversion(to, from, options.saturate, chosen_isa());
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

void copy_values(const Tensor& to, const Tensor& from, const Conversion& conversion) {
  const Operand target = target_of(to), source = source_of(from);
  if (to.count() == 0) return;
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

// The first elements of a strided tensor, which is never packed, and their row-major bytes.
class Prefix {
 public:
  Prefix(const Tensor& tensor, const Operand& strided, size_t length)
      : dims_(tensor.dims()), strided_(strided), length_(static_cast<int64_t>(length)) {
    int64_t stride = 1;
    for (size_t axis = dims_.size(); axis-- > 0; stride *= dims_[axis]) row_major_[axis] = stride;
  }

  // Memory to stand in for `bytes` if they may overlap the tensor; otherwise null.
  Ref<Storage> staging_for(const std::byte* bytes) const {
    if (!Plan(dims_, dense(bytes), strided_).may_overlap()) return {};
    return allocate_storage(Thread::current(), length_);
  }

  // Calls `visit(dims, strided, dense)` for boxes that make up the prefix, in order: whole planes,
  // then whole rows of the next plane, and so on.
  template <class Visit>
  void for_each_box(const std::byte* bytes, Visit visit) const {
    Operand strided = strided_, flat = dense(bytes);
    int64_t left = length_ / strided.type->bytes();
    for (size_t axis = 0; left > 0; ++axis, ++strided.strides, ++flat.strides) {
      AxisList box(dims_.subspan(axis));
      box[0] = left / *flat.strides;
      if (box[0] > 0) visit(box, strided, flat);
      left %= *flat.strides;
      strided.start += box[0] * *strided.strides;
      flat.start += box[0] * *flat.strides;
    }
  }

 private:
  Operand dense(const std::byte* bytes) const {
    return {strided_.type, const_cast<std::byte*>(bytes), row_major_.data()};
  }

  Ints dims_;
  Operand strided_;
  int64_t length_;
  std::array<int64_t, TB_MAX_RANK> row_major_;
};

}  // namespace

void copy_tensor(const Tensor& to, const Tensor& from, CopyOptions options) {
  if (!std::ranges::equal(to.dims(), from.dims())) {
    fail_argument("cannot copy ", describe_shape(from.layout()), " to ",
                  describe_shape(to.layout()), ": the shapes differ");
  }
  copy_values(to, from, conversion_for(to.type(), from.type(), options));
}

Ref<Tensor> clone_tensor(const Tensor& from, const ElementType& type, CopyOptions options) {
  const Conversion conversion = conversion_for(type, from.type(), options);
  from.readable_data();  // Refuses a device's tensor before as much is allocated on the host.
  Ref<Tensor> clone = Tensor::allocate(Thread::current(), {&type, from.dims()}, from.name());
  if (spare_bits(*clone) != std::byte{0}) clone->data()[clone->byte_size() - 1] = std::byte{0};
  copy_values(*clone, from, conversion);
  return clone;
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
  const Prefix prefix(from, source, to.size());
  const Ref<Storage> staged = prefix.staging_for(to.data());
  prefix.for_each_box(staged ? staged->data() : to.data(), [](Ints dims, auto strided, auto dense) {
    execute(Plan(dims, dense, strided), {});
  });
  if (staged) std::memcpy(to.data(), staged->data(), to.size());
}

void write_bytes(const Tensor& to, std::span<const std::byte> from) {
  const Operand target = target_of(to);
  check_length(to, from.size());
  if (from.empty()) return;
  if (to.is_contiguous()) {
    return move_bytes(target.data, from.data(), from.size(), spare_bits_within(to, from.size()));
  }
  const Prefix prefix(to, target, from.size());
  const Ref<Storage> staged = prefix.staging_for(from.data());
  if (staged) std::memcpy(staged->data(), from.data(), from.size());
  prefix.for_each_box(
      staged ? staged->data() : from.data(),
      [](Ints dims, auto strided, auto dense) { execute(Plan(dims, strided, dense), {}); });
}

}  // namespace tb
