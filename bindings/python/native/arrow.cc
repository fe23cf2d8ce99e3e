// Arrow capsules, in and out.
#include "arrow.h"

#include <memory>
#include <tuple>

#include "readiness.h"

namespace tensorbuf::python {
namespace {

// An empty struct, and the capsule that owns it.
template <typename Struct>
std::pair<Struct*, nb::capsule> NewCapsule() {
  Struct* contents = new Owned<Struct>();
  const auto destroy = [](void* pointer) noexcept { delete static_cast<Owned<Struct>*>(pointer); };
  return {contents, nb::capsule(contents, Struct::kCapsuleName, destroy)};
}

nb::tuple Export(const Handle& tensor, bool allow_copy, bool utf8) {
  const auto [schema, schema_capsule] = NewCapsule<ArrowSchema>();
  const auto [array, array_capsule] = NewCapsule<ArrowArray>();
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
  const auto* schema = &Contents<ArrowSchema>(schema_capsule);
  auto* array = &Contents<ArrowArray>(array_capsule);
  auto original = std::make_unique<ArrowArray>(*array);
  ArrowArray copy = *array;
  copy.release = ReleaseWithGil;
  copy.private_data = original.get();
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
