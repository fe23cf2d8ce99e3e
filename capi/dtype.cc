#include "tensorbuf/dtype.h"

#include "capi/internal/call.h"

using namespace tb;
using namespace tb::capi;

namespace {

int32_t id_of(const ElementType* type) { return type ? type->id : -1; }

}  // namespace

TB_EXPORT int32_t TB_TypeAt(int32_t index) {
  return index >= 0 && index < std::ssize(element_types()) ? element_types()[index].id : -1;
}

TB_EXPORT int32_t TB_TypeFamily(int32_t dtype) {
  const ElementType* type = find_element_type(dtype);
  return type ? static_cast<int32_t>(type->family) : -1;
}

TB_EXPORT int32_t TB_TypeBits(int32_t dtype) {
  const ElementType* type = find_element_type(dtype);
  if (!type) return -1;
  return type->is_string() ? 0 : type->bits;
}

TB_EXPORT int32_t TB_TypeBlockLength(int32_t dtype) {
  const ElementType* type = find_element_type(dtype);
  return type ? type->block_length : -1;
}

TB_EXPORT const char* TB_TypeName(int32_t dtype) {
  const ElementType* type = find_element_type(dtype);
  return type ? type->name : nullptr;
}

TB_EXPORT int32_t TB_TypeFromName(const char* name) {
  return name ? id_of(find_named_type(&ElementType::name, name)) : -1;
}

TB_EXPORT int32_t TB_TypeToForeign(int32_t dtype, int32_t system) {
  const ElementType* type = find_element_type(dtype);
  return type ? type->foreign_code(system) : -1;
}

TB_EXPORT int32_t TB_TypeFromForeign(int32_t code, int32_t system) {
  return id_of(find_foreign_type(code, system));
}
