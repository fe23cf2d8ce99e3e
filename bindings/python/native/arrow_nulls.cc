// Finding a null in an Arrow stream, such as a chunked array or a table (see _nulls.py).
#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <span>

#include "arrow.h"

namespace tensorbuf::python {
namespace {

bool MayHaveNulls(const ArrowArray& array) {
  return array.null_count != 0 ||
         (array.dictionary != nullptr && MayHaveNulls(*array.dictionary)) ||
         std::ranges::any_of(std::span(array.children, array.n_children),
                             [](const ArrowArray* child) { return MayHaveNulls(*child); });
}

// A dictionary's index or a run's end, neither of which is negative.
int64_t PositionAt(const ArrowSchema& schema, const ArrowArray& array, int64_t item) {
  const auto read = [&]<typename Integer>(Integer) {
    return static_cast<int64_t>(static_cast<const Integer*>(array.buffers[1])[array.offset + item]);
  };
  const char format = schema.format[0];
  if (format == 'c' || format == 'C') return read(uint8_t{});
  if (format == 's' || format == 'S') return read(uint16_t{});
  return format == 'i' || format == 'I' ? read(uint32_t{}) : read(uint64_t{});
}

// Lists of varying length and unions are not entered: they never become a tensor's numbers.
bool HasNullAt(const ArrowSchema& schema, const ArrowArray& array, int64_t item) {
  const std::string_view format = schema.format;
  const int64_t at = array.offset + item;
  const auto in_child = [&](int64_t child, int64_t position) {
    return HasNullAt(*schema.children[child], *array.children[child], position);
  };
  if (format == "n") return true;
  if (format.starts_with("+u")) return false;
  if (format == "+r") {
    const auto runs = std::views::iota(int64_t{0}, array.children[0]->length);
    return in_child(1, *std::ranges::partition_point(runs, [&](int64_t run) {
                      return PositionAt(*schema.children[0], *array.children[0], run) <= at;
                    }));
  }
  const auto* validity = static_cast<const uint8_t*>(array.buffers[0]);
  if (validity != nullptr && (validity[at / 8] >> at % 8 & 1) == 0) return true;
  if (schema.dictionary != nullptr) {
    return HasNullAt(*schema.dictionary, *array.dictionary, PositionAt(schema, array, item));
  }
  for (int64_t column = 0; format == "+s" && column < schema.n_children; ++column) {
    if (in_child(column, at)) return true;
  }
  const int64_t size = format.starts_with("+w:") ? std::strtol(schema.format + 3, nullptr, 10) : 0;
  for (int64_t position = at * size; position < (at + 1) * size; ++position) {
    if (in_child(0, position)) return true;
  }
  return false;
}

constexpr int64_t kNoNull = -1;
constexpr int64_t kStreamFailed = -2;

int64_t Search(ArrowArrayStream& stream) {
  Owned<ArrowSchema> schema;
  if (stream.get_schema(&stream, &schema) != 0) return kStreamFailed;
  for (int64_t passed = 0;;) {
    Owned<ArrowArray> chunk;
    if (stream.get_next(&stream, &chunk) != 0) return kStreamFailed;
    if (chunk.release == nullptr) return kNoNull;
    const int64_t suspects = MayHaveNulls(chunk) ? chunk.length : 0;
    for (int64_t item = 0; item < suspects; ++item) {
      if (HasNullAt(schema, chunk, item)) return passed + item;
    }
    passed += chunk.length;
  }
}

// The first item that is null or holds one, or None. Nobody else may have the capsule.
nb::object FirstNull(nb::handle capsule) {
  auto& stream = Contents<ArrowArrayStream>(capsule);
  const int64_t item = WithoutGil([&] { return Search(stream); });
  if (item != kStreamFailed) return item == kNoNull ? nb::none() : nb::cast(item);
  const char* cause = stream.get_last_error(&stream);
  PyErr_Format(PyExc_BufferError, "the Arrow stream failed: %s",
               cause != nullptr ? cause : "it gave no cause");
  throw nb::python_error();
}

}  // namespace

void BindArrowNulls(nb::module_& m) { m.def("first_null", FirstNull); }

}  // namespace tensorbuf::python
