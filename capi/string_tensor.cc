#include "tensorbuf/string_tensor.h"

#include <cstring>
#include <vector>

#include "capi/internal/call.h"
#include "core/devices/readiness.h"
#include "core/formats/common/tflite_strings.h"
#include "core/memory/buffer_export.h"
#include "core/tensor/string_tensor.h"

using namespace tb;
using namespace tb::capi;

namespace {

std::vector<std::string_view> read_strings(const char* const* strings, const size_t* lengths,
                                           int64_t count) {
  array_argument(strings, count, "strings");
  std::vector<std::string_view> views(count);
  for (int64_t i = 0; i < count; ++i) {
    if (lengths && lengths[i] == 0) continue;
    if (!strings[i]) fail_argument("strings[", i, "] is NULL");
    if (lengths && lengths[i] > kMaxBytes)
      fail_argument("lengths[", i, "] is too large: ", lengths[i]);
    views[i] = {strings[i], lengths ? lengths[i] : std::strlen(strings[i])};
  }
  return views;
}

}  // namespace

TB_EXPORT TB_Status TB_NewStringTensor(const int64_t* dims, int32_t rank,
                                       const char* const* strings, const size_t* lengths,
                                       TB_Tensor* out) {
  return create(out, [&](const Call& /*call*/) {
    const Layout layout = row_major(TB_STRING, dims, rank);
    return make_strings({layout}, read_strings(strings, lengths, measure(layout).count));
  });
}

TB_EXPORT TB_Status TB_TensorWriteStrings(TB_Tensor tensor, const char* const* strings,
                                          const size_t* lengths) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> target(call, tensor, "tensor");
    check_strings_writable(*target);
    HostWork work(&*target, TB_ACCESS_OVERWRITE);
    write_strings(*target, read_strings(strings, lengths, target->count()));
    work.commit();
  });
}

TB_EXPORT TB_Status TB_TensorStringAt(TB_Tensor tensor, int64_t index, const char** data,
                                      size_t* length) {
  if (data) *data = nullptr;
  if (length) *length = 0;
  return guard([&](const Call& call) {
    non_null(data, "data");
    non_null(length, "length");
    const Pinned<Tensor> source(call, tensor, "tensor");
    if (index < 0 || index >= source->count()) {
      fail(TB_CODE_OUT_OF_RANGE, "index ", index, " is outside ", describe_shape(source->layout()));
    }
    const HostWork work(*source);
    const std::string_view string = StringReader(*source).at(index);
    *data = string.data();
    *length = string.size();
  });
}

TB_EXPORT TB_Status TB_ToTFLiteStrings(TB_Tensor tensor, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Tensor> source(call, tensor, "tensor");
    expect_empty(buffer, "buffer");
    const HostWork reading(*source);
    *buffer = export_buffer(*encode_tflite_strings(*source));
  });
}

TB_EXPORT TB_Status TB_FromTFLiteStrings(const int64_t* dims, int32_t rank, const void* data,
                                         size_t length, TB_Tensor* out) {
  return create(out, [&](const Call& /*call*/) {
    const Layout layout = row_major(TB_STRING, dims, rank);
    const auto bytes = array_argument(static_cast<const char*>(data), length, "data");
    return make_strings({layout},
                        split_tflite_strings({bytes.data(), bytes.size()}, measure(layout).count));
  });
}
