#include "tensorbuf/writer.h"

#include <vector>

#include "capi/internal/call.h"
#include "capi/internal/save_options.h"
#include "core/devices/readiness.h"
#include "core/formats/writer.h"

using namespace tb;
using namespace tb::capi;

namespace {

Ref<Writer> new_writer(const char* path, SaveOptions options) {
  return Ref(
      new Writer(path ? std::optional<std::string>(path) : std::nullopt, std::move(options)));
}

SaveOptions plain_options(int32_t format, uint32_t flags) {
  return {format, Flags(flags, TB_SAVE_COMPRESS).has(TB_SAVE_COMPRESS)};
}

void write_when_ready(Writer& writer, std::string_view name, const Tensor& tensor,
                      const CopyOptions& options) {
  const HostWork reading = with_context([&] { return concat("tensor ", quote(name)); },
                                        [&] { return HostWork(tensor); });
  writer.write(name, tensor, options);
}

[[gnu::cold]] void save_all(const Call& call, const char* path, const char* const* names,
                            const TB_Tensor* tensors, size_t count, SaveOptions options) {
  std::vector<Ref<Tensor>> held;
  for (const TB_Tensor tensor : array_argument(tensors, count, "tensors")) {
    const std::string name = concat("tensors[", held.size(), "]");
    held.push_back(share(*Pinned<Tensor>(call, tensor, name.c_str())));
  }
  const std::vector<std::string> given = texts_argument(names, names ? count : 0, "names");
  const auto name_at = [&](size_t i) {
    return names ? std::string_view(given[i]) : held[i]->name();
  };
  const Ref<Writer> writer = new_writer(non_null(path, "path"), std::move(options));
  for (size_t i = 0; i < count; ++i) writer->declare_like(name_at(i), *held[i]);
  for (size_t i = 0; i < count; ++i) write_when_ready(*writer, name_at(i), *held[i], {});
  writer->commit();
}

}  // namespace

TB_EXPORT TB_Status TB_SaveFile(const char* path, const TB_Tensor* tensors, size_t count,
                                uint32_t flags) {
  return guard([&](const Call& call) {
    save_all(call, path, nullptr, tensors, count, plain_options(0, flags));
  });
}

TB_EXPORT TB_Status TB_SaveTensors(const char* path, const char* const* names,
                                   const TB_Tensor* tensors, size_t count,
                                   const TB_SaveOptions* options) {
  return guard([&](const Call& call) {
    save_all(call, path, names, tensors, count, save_options(options, "options"));
  });
}

TB_EXPORT TB_Status TB_NewWriter(const char* path, int32_t format, uint32_t flags, TB_Writer* out) {
  return create(
      out, [&](const Call& /*call*/) { return new_writer(path, plain_options(format, flags)); });
}

TB_EXPORT TB_Status TB_NewWriterWithOptions(const char* path, const TB_SaveOptions* options,
                                            TB_Writer* out) {
  return create(out, [&](const Call& /*call*/) {
    return new_writer(path, save_options(options, "options"));
  });
}

TB_EXPORT TB_Status TB_WriterAddMetadata(TB_Writer writer, const char* key, const char* value) {
  return guard([&](const Call& call) {
    const Pinned<Writer> target(call, writer, "writer");
    target->add_metadata(non_null(key, "key"), {non_null(value, "value")});
  });
}

TB_EXPORT TB_Status TB_WriterAddMetadataEntry(TB_Writer writer, const TB_Metadata* entry) {
  return guard([&](const Call& call) {
    const Pinned<Writer> target(call, writer, "writer");
    const auto [key, value] = metadata_entry(entry, "entry");
    target->add_metadata(key, value);
  });
}

TB_EXPORT TB_Status TB_WriterDeclareTensor(TB_Writer writer, const char* name, int32_t dtype,
                                           const int64_t* dims, int32_t rank) {
  return guard([&](const Call& call) {
    const Pinned<Writer> target(call, writer, "writer");
    target->declare(non_null(name, "name"), row_major(dtype, dims, rank));
  });
}

TB_EXPORT TB_Status TB_WriterDeclareLike(TB_Writer writer, const char* name, TB_Tensor tensor) {
  return guard([&](const Call& call) {
    const Pinned<Writer> target(call, writer, "writer");
    target->declare_like(non_null(name, "name"), *Pinned<Tensor>(call, tensor, "tensor"));
  });
}

TB_EXPORT TB_Status TB_WriterWriteTensor(TB_Writer writer, const char* name, TB_Tensor tensor,
                                         uint32_t flags) {
  return guard([&](const Call& call) {
    const Pinned<Writer> target(call, writer, "writer");
    const Pinned<Tensor> source(call, tensor, "tensor");
    write_when_ready(*target, non_null(name, "name"), *source, copy_options(flags));
  });
}

TB_EXPORT TB_Status TB_WriterCommit(TB_Writer writer, TB_Buffer* buffer) {
  return guard([&](const Call& call) {
    const Pinned<Writer> target(call, writer, "writer");
    if (!target->writes_file()) {
      expect_empty(buffer, "buffer");
    } else if (buffer) {
      fail_argument("buffer is not NULL, but the writer has a path");
    }
    const TB_Buffer bytes = target->commit();
    if (buffer) *buffer = bytes;
  });
}
