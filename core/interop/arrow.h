// The Arrow C data interface, in and out.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/tensor/tensor.h"

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

static_assert(sizeof(ArrowSchema) == 72 && sizeof(ArrowArray) == 80);

namespace tb {

inline constexpr std::string_view kArrowExtensionName = "ARROW:extension:name";
inline constexpr std::string_view kArrowExtensionMetadata = "ARROW:extension:metadata";
inline constexpr std::string_view kArrowTensor = "arrow.fixed_shape_tensor";
inline constexpr std::string_view kArrowBool8 = "arrow.bool8";

struct ArrowExportOptions {
  bool allow_copy = false;
  bool strings_are_utf8 = false;
};

// Writes the structs only on success.
void export_arrow(const Tensor& tensor, ArrowExportOptions options, ArrowSchema& schema,
                  ArrowArray& array);

// The storage behind an array of values that export_arrow() made; null for any other array.
const Storage* exported_storage(const ArrowArray& values);

// Moves `array` only on success.
Ref<Tensor> import_arrow(const ArrowSchema& schema, ArrowArray& array, bool allow_copy);

}  // namespace tb
