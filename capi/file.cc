#include "tensorbuf/file.h"

#include "capi/internal/call.h"
#include "core/formats/open.h"

using namespace tb;
using namespace tb::capi;

namespace {

size_t checked_index(int64_t index, const NameIndex& names, const char* what) {
  if (!names.has_index(index)) {
    fail(TB_CODE_OUT_OF_RANGE, "index ", index, " is outside the file's ", names.size(), " ", what);
  }
  return index;
}

size_t index_of(const char* name, const NameIndex& names, const TensorFile& file,
                const char* what) {
  const std::optional<size_t> index = names.find(name);
  if (!index) fail(TB_CODE_NOT_FOUND, file.label(), " has no ", what, " ", quoted(name));
  return *index;
}

void write_metadata(const TensorFile& file, size_t index, TB_Metadata* entry) {
  const std::string_view key = file.metadata_keys()[index];
  const std::string_view value = file.metadata_value(index);
  write_struct(entry, "entry", {0, key.data(), key.size(), value.data(), value.size()});
}

}  // namespace

TB_EXPORT TB_Status TB_OpenFile(const char* path, uint32_t flags, TB_File* out) {
  return create(out, [&](const Call& /*call*/) {
    const Flags given(flags, TB_OPEN_IN_MEMORY);
    return open_file(non_null(path, "path"), given.has(TB_OPEN_IN_MEMORY));
  });
}

TB_EXPORT TB_Status TB_OpenFileFromStorage(TB_Storage storage, uint32_t flags, TB_File* out) {
  return create(out, [&](const Call& call) {
    expect_no_flags(flags);
    return open_storage(*Pinned<Storage>(call, storage, "storage"));
  });
}

TB_EXPORT int64_t TB_FileTensorCount(TB_File file) {
  return peek<TensorFile>(
      file, [](const TensorFile& held) { return static_cast<int64_t>(held.names().size()); });
}

TB_EXPORT const char* TB_FileTensorName(TB_File file, int64_t index) {
  return peek<TensorFile>(file, [&](const TensorFile& held) {
    return held.names().has_index(index) ? held.names()[index].data() : nullptr;
  });
}

TB_EXPORT TB_Status TB_FileTensorAt(TB_File file, int64_t index, TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<TensorFile> source(call, file, "file");
    return source->tensor(checked_index(index, source->names(), "tensors"));
  });
}

TB_EXPORT TB_Status TB_FindTensor(TB_File file, const char* name, TB_Tensor* out) {
  return create(out, [&](const Call& call) {
    const Pinned<TensorFile> source(call, file, "file");
    return source->tensor(index_of(non_null(name, "name"), source->names(), *source, "tensor"));
  });
}

TB_EXPORT int64_t TB_FileMetadataCount(TB_File file) {
  return peek<TensorFile>(file, [](const TensorFile& held) {
    return static_cast<int64_t>(held.metadata_keys().size());
  });
}

TB_EXPORT TB_Status TB_FileMetadataAt(TB_File file, int64_t index, TB_Metadata* entry) {
  return guard([&](const Call& call) {
    const Pinned<TensorFile> source(call, file, "file");
    write_metadata(*source, checked_index(index, source->metadata_keys(), "metadata entries"),
                   entry);
  });
}

TB_EXPORT TB_Status TB_FindMetadata(TB_File file, const char* key, TB_Metadata* entry) {
  return guard([&](const Call& call) {
    const Pinned<TensorFile> source(call, file, "file");
    write_metadata(*source,
                   index_of(non_null(key, "key"), source->metadata_keys(), *source, "metadata key"),
                   entry);
  });
}
