#include <protozero/pbf_writer.hpp>

#include <algorithm>
#include <string>

#include "core/interop/proto.h"
#include "core/interop/proto_fields.h"
#include "core/kernels/copy.h"
#include "core/kernels/densify.h"
#include "core/tensor/string_tensor.h"
#include "core/tensor/view.h"

namespace tb {
namespace {

using namespace proto;
using protozero::pbf_writer;

// A zero is left out, as TensorFlow does.
void add_number(std::string& message, uint32_t field, uint64_t number) {
  if (number != 0) pbf_writer(message).add_uint64(field, number);
}

// The message, with room for `more` bytes after it.
Ref<Storage> to_storage(std::string_view message, int64_t more = 0) {
  Ref<Storage> bytes = allocate_storage(Thread::current(), message.size() + more, {});
  message.copy(reinterpret_cast<char*>(bytes->data()), message.size());
  return bytes;
}

std::string allocation_description(const Storage& storage, bool is_only_reference) {
  const Storage& root = storage.root();
  std::string message;
  add_number(message, kRequestedBytes, root.size());
  add_number(message, kAllocatedBytes, std::max<int64_t>(root.allocated_bytes(), 0));
  if (const char* name = root.allocator_name(); name && *name != '\0') {
    pbf_writer(message).add_string(kAllocatorName, name);
  }
  add_number(message, kHasSingleReference, is_only_reference ? 1 : 0);
  add_number(message, kPtr,
             root.is_on_host() ? reinterpret_cast<uintptr_t>(root.data()) : root.origin());
  return message;
}

std::string type_and_shape(const Tensor& tensor) {
  const int32_t dtype = tensor.type().foreign_code(TB_SYSTEM_TENSORFLOW);
  if (dtype == ElementType::kNone) {
    fail(TB_CODE_UNIMPLEMENTED, "TensorFlow has no type for ", tensor.type().name);
  }
  // Not through protozero's nested writers, which drop an empty message such as a dim of 0.
  std::string shape;
  for (const int64_t size : tensor.dims()) {
    std::string dim;
    add_number(dim, kSize, size);
    pbf_writer(shape).add_message(kDim, dim);
  }
  std::string message;
  add_number(message, kDtype, dtype);
  pbf_writer(message).add_message(kShape, shape);
  return message;
}

void check_size(uint64_t size, const Tensor& tensor) {
  if (size <= INT32_MAX) return;
  fail(TB_CODE_OUT_OF_RANGE, "the proto of ", describe_shape(tensor.layout()), " takes at least ",
       size, " bytes, but must be under 2 GiB");
}

Ref<Storage> with_strings(std::string message, const Tensor& tensor) {
  const StringReader strings(tensor);
  constexpr int64_t kTagBytes = 1;
  check_size((kTagBytes + 1) * tensor.count(), tensor);
  uint64_t size = message.size();
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const size_t length = strings.at(i).size();
    check_size(size += kTagBytes + protozero::length_of_varint(length) + length, tensor);
  }
  message.reserve(size);
  for (int64_t i = 0; i < tensor.count(); ++i) {
    const std::string_view string = strings.at(i);
    pbf_writer(message).add_bytes(kStringVal, string.data(), string.size());
  }
  return to_storage(message);
}

// Only the field's start goes through `message`, so that the values are copied once.
Ref<Storage> with_content(std::string message, const Tensor& tensor) {
  const ElementType& type = tensor.type();
  const int64_t size = type.is_packed() ? tensor.count() : tensor.byte_size();
  if (size == 0) return to_storage(message);
  protozero::add_varint_to_buffer(
      &message,
      protozero::tag_and_type(kTensorContent, protozero::pbf_wire_type::length_delimited));
  protozero::add_varint_to_buffer(&message, size);
  check_size(message.size() + size, tensor);

  Ref<Tensor> from = densified(tensor);
  if (type.is_packed()) from = bitcast(*from, bits_of_packed(type));
  // Converting makes each true a 1, which is all that TensorFlow takes.
  if (type.id == TB_BOOL) from = bitcast(*from, element_type(TB_UINT8));
  Ref<Storage> bytes = to_storage(message, size);
  const Layout content{type.is_packed() ? &element_type(TB_UINT8) : &type, tensor.dims()};
  copy_tensor(*Tensor::over(bytes, {content, std::ssize(message)}), *from);
  return bytes;
}

}  // namespace

Ref<Storage> encode_allocation_description(const Storage& storage, bool is_only_reference) {
  return to_storage(allocation_description(storage, is_only_reference));
}

Ref<Storage> encode_tensor_description(const Tensor& tensor) {
  std::string message = type_and_shape(tensor);
  if (!tensor.is_dataless()) {
    const std::string allocation =
        allocation_description(tensor.storage(), tensor.is_only_reference());
    pbf_writer(message).add_message(kAllocation, allocation);
  }
  return to_storage(message);
}

Ref<Storage> encode_tensor_proto(const Tensor& tensor) {
  std::string message = type_and_shape(tensor);
  tensor.storage().check_on_host();
  if (tensor.quantization()) tensor.check_exportable("a TensorProto");
  return tensor.type().is_string() ? with_strings(std::move(message), tensor)
                                   : with_content(std::move(message), tensor);
}

}  // namespace tb
