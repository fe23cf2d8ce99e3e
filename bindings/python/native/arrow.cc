// Arrow capsules, in and out.
#include "arrow.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <tuple>

#include "readiness.h"
#include "tensor.h"

namespace tensorbuf::python {
namespace {

// A capsule that owns a new, empty struct.
template <typename Struct>
nb::capsule NewCapsule(Struct*& contents) {
  contents = new Owned<Struct>();
  const auto destroy = [](void* pointer) noexcept { delete static_cast<Owned<Struct>*>(pointer); };
  return nb::capsule(contents, Struct::kCapsuleName, destroy);
}

// `as_lists` leaves out the extension type, which is over plain fixed-size lists.
nb::tuple Export(const Handle& tensor, bool allow_copy, bool utf8, bool as_lists) {
  ArrowSchema* schema = nullptr;
  ArrowArray* array = nullptr;
  const nb::capsule schema_capsule = NewCapsule(schema);
  const nb::capsule array_capsule = NewCapsule(array);
  const TB_Tensor source = tensor.Get();
  const uint32_t flags = (allow_copy ? TB_ARROW_ALLOW_COPY : 0) | (utf8 ? TB_ARROW_UTF8 : 0);
  Check(Reading(source, flags != 0 ? tb.TensorByteSize(source) : 0,
                [&] { return tb.ToArrow(source, flags, schema, array); }),
        PyExc_BufferError);
  if (as_lists) schema->metadata = nullptr;
  return nb::make_tuple(schema_capsule, array_capsule);
}

// A count of pairs, then each key and value after its length.
nb::dict ParseMetadata(const char* cursor) {
  const auto take_number = [&] {
    int32_t number = 0;
    std::memcpy(&number, std::exchange(cursor, cursor + sizeof(number)), sizeof(number));
    return std::max(number, 0);
  };
  const auto take_text = [&] {
    const size_t length = take_number();
    return Decode({std::exchange(cursor, cursor + length), length});
  };
  nb::dict metadata;
  for (int32_t pairs = cursor != nullptr ? take_number() : 0; pairs > 0; --pairs) {
    const nb::str key = take_text();
    metadata[key] = take_text();
  }
  return metadata;
}

// The format, the metadata and the flags of a schema, of its only child, and so on down.
nb::list SchemaLevels(nb::handle capsule) {
  nb::list levels;
  for (const ArrowSchema* level = &Contents<ArrowSchema>(capsule); level != nullptr;
       level = level->n_children == 1 ? level->children[0] : nullptr) {
    const char* format = level->dictionary != nullptr ? "dictionary" : level->format;
    levels.append(nb::make_tuple(Decode(format), ParseMetadata(level->metadata), level->flags));
  }
  return levels;
}

// The callback of the library's own exports. It needs no Python, and the library knows them by it.
void (*own_release)(ArrowArray*) = nullptr;

void LearnOwnRelease() {
  Owned<ArrowSchema> schema;
  Owned<ArrowArray> array;
  Check(tb.ToArrow(SampleTensor().Get(), 0, &schema, &array));
  own_release = array.release;
}

// Another producer's callback may need Python, so the library gets a copy of the struct, with this
// one.
void ReleaseWithGil(ArrowArray* copy) {
  auto* original = static_cast<ArrowArray*>(copy->private_data);
  copy->release = nullptr;
  WithGil([&] { original->release(original); });
  delete original;
}

nb::object Import(nb::handle schema_capsule, nb::handle array_capsule, bool allow_copy) {
  const auto* schema = &Contents<ArrowSchema>(schema_capsule);
  auto* array = &Contents<ArrowArray>(array_capsule);
  const ArrowArray taken = *array;
  ArrowArray copy = taken;
  std::unique_ptr<ArrowArray> original;
  if (taken.release != own_release) {
    original = std::make_unique<ArrowArray>(taken);
    copy.release = ReleaseWithGil;
    copy.private_data = original.get();
  }
  array->release = nullptr;
  TB_Tensor tensor = 0;
  const auto import = [&] {
    return tb.FromArrow(schema, &copy, allow_copy ? TB_ARROW_ALLOW_COPY : 0, &tensor);
  };
  const TB_Status status = WithoutGilIf(allow_copy, import);
  if (status != 0) {
    *array = taken;
    Raise(status, PyExc_BufferError);
  }
  std::ignore = original.release();
  return Wrap(TB_KIND_TENSOR, tensor);
}

}  // namespace

void BindArrow(nb::module_& m) {
  LearnOwnRelease();
  m.def("to_arrow_capsules", Export);
  m.def("arrow_schema_levels", SchemaLevels);
  // The lock lets only one thread consume a capsule.
  m.def("from_arrow_capsules", Import, nb::arg(), nb::arg().lock(), nb::arg());
}

}  // namespace tensorbuf::python
