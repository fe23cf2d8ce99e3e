// Arrow capsules, in and out.
#include <array>
#include <memory>
#include <tuple>

#include "readiness.h"

// Only the last two fields of each struct matter here; the library reads the rest.
struct ArrowSchema {
  std::array<uint64_t, 7> description;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::array<uint64_t, 8> description;
  void (*release)(ArrowArray*);
  void* private_data;
};

namespace tensorbuf::python {
namespace {

template <typename Struct>
constexpr const char* kName = std::is_same_v<Struct, ArrowSchema> ? "arrow_schema" : "arrow_array";

template <typename Struct>
void Delete(void* pointer) noexcept {
  auto* exported = static_cast<Struct*>(pointer);
  if (exported->release != nullptr) exported->release(exported);
  delete exported;
}

template <typename Struct>
nb::capsule NewCapsule() {
  return nb::capsule(new Struct(), kName<Struct>, Delete<Struct>);
}

template <typename Struct>
Struct* Contents(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), kName<Struct>) == 0) {
    PyErr_Format(PyExc_TypeError, "expected a capsule named %s", kName<Struct>);
    throw nb::python_error();
  }
  return static_cast<Struct*>(PyCapsule_GetPointer(capsule.ptr(), kName<Struct>));
}

nb::tuple Export(const Handle& tensor, bool allow_copy, bool utf8) {
  const nb::capsule schema_capsule = NewCapsule<ArrowSchema>();
  const nb::capsule array_capsule = NewCapsule<ArrowArray>();
  auto* schema = Contents<ArrowSchema>(schema_capsule);
  auto* array = Contents<ArrowArray>(array_capsule);
  const TB_Tensor source = tensor.Get();
  const uint32_t flags = (allow_copy ? TB_ARROW_ALLOW_COPY : 0) | (utf8 ? TB_ARROW_UTF8 : 0);
  Check(Reading(source, flags != 0 ? tb.TensorByteSize(source) : 0,
                [&] { return tb.ToArrow(source, flags, schema, array); }),
        PyExc_BufferError);
  return nb::make_tuple(schema_capsule, array_capsule);
}

// A producer's callback may need Python, so the library gets a copy of the struct, with this one.
void ReleaseWithGil(ArrowArray* copy) {
  auto* original = static_cast<ArrowArray*>(copy->private_data);
  copy->release = nullptr;
  WithGil([&] { original->release(original); });
  delete original;
}

nb::object Import(nb::handle schema_capsule, nb::handle array_capsule, bool allow_copy) {
  const auto* schema = Contents<ArrowSchema>(schema_capsule);
  auto* array = Contents<ArrowArray>(array_capsule);
  if (array->release == nullptr) throw nb::value_error("the Arrow capsule has been consumed");
  auto original = std::make_unique<ArrowArray>(*array);
  ArrowArray copy{array->description, ReleaseWithGil, original.get()};
  array->release = nullptr;
  TB_Tensor tensor = 0;
  const auto import = [&] {
    return tb.FromArrow(schema, &copy, allow_copy ? TB_ARROW_ALLOW_COPY : 0, &tensor);
  };
  const TB_Status status = WithoutGilIf(allow_copy, import);
  if (status != 0) {
    *array = *original;
    Raise(status, PyExc_BufferError);
  }
  std::ignore = original.release();
  return Wrap(TB_KIND_TENSOR, tensor);
}

}  // namespace

void BindArrow(nb::module_& m) {
  m.def("to_arrow_capsules", Export);
  m.def("from_arrow_capsules", Import);
}

}  // namespace tensorbuf::python
