// DLPack, Arrow, protos, and opening and saving files.
#include "check.h"

// Only the fields that are read here have names.
struct DLManagedTensor {
  void* data;
  uint64_t rest_of_tensor[5];
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensor*);
};

struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void* manager_ctx;
  void (*deleter)(struct DLManagedTensorVersioned*);
  uint64_t flags;
  void* data;
  uint64_t rest_of_tensor[5];
};

struct ArrowSchema {
  const char* format;
  uint64_t others[6];
  void (*release)(struct ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  uint64_t others[7];
  void (*release)(struct ArrowArray*);
  void* private_data;
};

static void dlpack(void) {
  const TB_Tensor tensor = matrix();
  struct DLManagedTensorVersioned* managed = NULL;
  OK(TB_ToDLPack(MAKE(TB_RetainReadOnly, tensor), &managed));
  CHECK(managed->major == 1 && managed->flags == 1 && managed->data == TB_TensorData(tensor));
  const TB_Tensor back = MAKE(TB_FromDLPack, managed);
  CHECK(TB_TensorData(back) == TB_TensorData(tensor) && TB_TensorMutableData(back) == NULL);
  struct DLManagedTensor* legacy = NULL;
  OK(TB_ToLegacyDLPack(tensor, &legacy));
  CHECK(legacy->data == TB_TensorData(tensor) && legacy->deleter);
  HOLDS(MAKE(TB_FromLegacyDLPack, legacy), 0, 1, 2, 3, 4, 5);
  release_all();
}

static void arrow(void) {
  const TB_Tensor tensor = matrix();
  struct ArrowSchema schema;
  struct ArrowArray array;
  OK(TB_ToArrow(tensor, 0, &schema, &array));
  CHECK(equal(schema.format, "+w:3") && array.length == 2);
  const TB_Tensor back = MAKE(TB_FromArrow, &schema, &array, 0);
  CHECK(!array.release && TB_TensorData(back) == TB_TensorData(tensor) && TB_Dim(back, 1) == 3);
  schema.release(&schema);
  release_all();
}

static int starts_with(const TB_Buffer* buffer, const char* bytes) {
  return buffer->length >= strlen(bytes) && memcmp(buffer->data, bytes, strlen(bytes)) == 0;
}

static void protos(void) {
  const TB_Tensor tensor = matrix();
  TB_Buffer* buffer = TB_NewBuffer();
  OK(TB_FillAllocationDescription(tensor, buffer));
  CHECK(starts_with(buffer, "\10\30"));  // requested_bytes: 24
  TB_DeleteBuffer(buffer);
  buffer = TB_NewBuffer();
  OK(TB_FillTensorDescription(tensor, buffer));
  CHECK(starts_with(buffer, "\10\1\22\10\22\2\10\2\22\2\10\3"));  // DT_FLOAT, [2, 3]
  TB_DeleteBuffer(buffer);
  buffer = TB_NewBuffer();
  OK(TB_ToTensorProto(tensor, buffer));
  HOLDS(MAKE(TB_FromTensorProto, buffer->data, buffer->length, 0), 0, 1, 2, 3, 4, 5);
  TB_DeleteBuffer(buffer);
  release_all();
}

static void files_on_disk(void) {
  const TB_Tensor tensor = matrix();
  const TB_Tensor named = MAKE(TB_Rename, tensor, "w");
  OK(TB_SaveFile("saved.npz", &named, 1, 0));
  const TB_File file = MAKE(TB_OpenFile, "saved.npz", TB_OPEN_NO_COPY);
  CHECK(TB_FileTensorCount(file) == 1 && equal(TB_FileTensorName(file, 0), "w"));
  CHECK(TB_FileTensorIndex(file, "w") == 0 && TB_FileTensorIndex(file, "x") == -1);
  TB_TensorSpec spec = {.struct_size = sizeof spec};
  OK(TB_GetFileTensorSpec(file, 0, &spec));
  CHECK(spec.dtype == TB_FLOAT32 && spec.rank == 2 && spec.dims[1] == 3 && !spec.data);
  const TB_Tensor mapped = MAKE(TB_FileTensorAt, file, 0);
  HOLDS(mapped, 0, 1, 2, 3, 4, 5);
  CHECK(spec_of(mapped).allocation_type == TB_ALLOCATION_MAPPED && !TB_TensorMutableData(mapped));
  FAILS(TB_FindTensor(file, "x", &made), TB_CODE_NOT_FOUND);
  FAILS(TB_OpenFile("missing.npz", 0, &made), TB_CODE_NOT_FOUND);

  TB_OpenOptions options = {sizeof options, .flags = TB_OPEN_IN_MEMORY};
  const TB_File read = MAKE(TB_OpenFileWithOptions, "saved.npz", &options);
  CHECK(TB_TensorMutableData(MAKE(TB_FindTensor, read, "w")) != NULL);
  options.max_tensor_count = 1;
  FAILS(TB_OpenFileWithOptions("files/stored.npz", &options, &made), TB_CODE_RESOURCE_EXHAUSTED);
  release_all();
}

static void files_in_memory(void) {
  const TB_Writer writer = MAKE(TB_NewWriter, NULL, TB_FORMAT_SAFETENSORS, 0);
  OK(TB_WriterAddMetadata(writer, "key", "value!"));
  OK(TB_WriterDeclareTensor(writer, "w", TB_UINT8, INTS(2, 3), 2));
  OK(TB_WriterWriteTensor(writer, "w", matrix(), 0));
  TB_Buffer* buffer = TB_NewBuffer();
  OK(TB_WriterCommit(writer, buffer));
  const TB_Storage storage = MAKE(TB_StorageFromBuffer, buffer, TB_MEMORY_READ_ONLY);
  TB_DeleteBuffer(buffer);

  const TB_File file = MAKE(TB_OpenFileFromStorage, storage, NULL);
  CHECK(holds(MAKE(TB_FindTensor, file, "w"), (const uint8_t[]){0, 1, 2, 3, 4, 5}, 6));
  TB_Metadata entry = {.struct_size = sizeof entry};
  OK(TB_FileMetadataAt(file, 0, &entry));
  CHECK(TB_FileMetadataCount(file) == 1 && equal(entry.key, "key") && entry.key_length == 3);
  CHECK(equal(entry.value, "value!") && entry.value_length == 6 && !entry.is_json);
  FAILS(TB_FindMetadata(file, "other", &entry), TB_CODE_NOT_FOUND);
  release_all();
}

int main(void) {
  dlpack();
  arrow();
  protos();
  files_on_disk();
  files_in_memory();
  return 0;
}
