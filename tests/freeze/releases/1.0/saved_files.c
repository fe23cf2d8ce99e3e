// Reads all that release 1.0 saved in files/. With --write, it is what saved it.
#include "check.h"

typedef struct Sample {
  const char* name;
  int32_t dtype;
  int32_t rank;
  int64_t dims[3];
} Sample;

// npz holds all but the last ONLY_SAFETENSORS of these, and safetensors all but the first ONLY_NPZ.
enum { ONLY_NPZ = 2, ONLY_SAFETENSORS = 7 };
static const Sample SAMPLES[] = {
    {"string", TB_STRING, 1, {3}},
    {"complex128", TB_COMPLEX128, 1, {2}},
    {"float32", TB_FLOAT32, 2, {2, 3}},
    {"scalar", TB_FLOAT64, 0, {0}},
    {"empty", TB_FLOAT16, 3, {2, 0, 3}},
    {"layer/\xc3\xa9.weight", TB_FLOAT16, 3, {2, 1, 2}},
    {"complex64", TB_COMPLEX64, 1, {2}},
    {"bool", TB_BOOL, 1, {5}},
    {"int8", TB_INT8, 1, {3}},
    {"int16", TB_INT16, 1, {3}},
    {"int32", TB_INT32, 1, {3}},
    {"int64", TB_INT64, 1, {3}},
    {"uint8", TB_UINT8, 1, {3}},
    {"uint16", TB_UINT16, 1, {3}},
    {"uint32", TB_UINT32, 1, {3}},
    {"uint64", TB_UINT64, 1, {3}},
    {"bfloat16", TB_BFLOAT16, 1, {3}},
    {"float8_e5m2", TB_FLOAT8_E5M2, 1, {3}},
    {"float8_e4m3fn", TB_FLOAT8_E4M3FN, 1, {3}},
    {"float8_e4m3fnuz", TB_FLOAT8_E4M3FNUZ, 1, {3}},
    {"float8_e5m2fnuz", TB_FLOAT8_E5M2FNUZ, 1, {3}},
    {"float8_e8m0fnu", TB_FLOAT8_E8M0FNU, 1, {3}},
    {"float4_e2m1fn", TB_FLOAT4_E2M1FN, 1, {4}},
};
static const char* const STRINGS[] = {"one", "", "\xff three"};

typedef struct Saved {
  const char* path;
  size_t first, count;
  uint32_t flags;
} Saved;

static const Saved FILES[] = {
    {"files/all.safetensors", ONLY_NPZ, COUNT(SAMPLES) - ONLY_NPZ, 0},
    {"files/stored.npz", 0, COUNT(SAMPLES) - ONLY_SAFETENSORS, 0},
    {"files/deflated.npz", 0, 3, TB_SAVE_COMPRESS},
    {"files/string.npy", 0, 1, 0},
    {"files/float32.npy", 2, 1, 0},
};

static const Saved PROTOS[] = {
    {"files/string.pb", 0, 1, 0}, {"files/float32.pb", 2, 1, 0},   {"files/scalar.pb", 3, 1, 0},
    {"files/bool.pb", 7, 1, 0},   {"files/bfloat16.pb", 16, 1, 0}, {"files/float4.pb", 22, 1, 0},
};

// Byte i of every tensor is 37 * i + 11, or for a bool its lowest bit.
static TB_Tensor tensor_of(const Sample* sample) {
  if (sample->dtype == TB_STRING) return MAKE(TB_NewStringTensor, sample->dims, 1, STRINGS, NULL);
  const TB_Tensor tensor = MAKE(TB_AllocateTensor, sample->dtype, sample->dims, sample->rank);
  uint8_t* bytes = TB_TensorMutableData(tensor);
  for (int64_t i = 0; i < TB_TensorByteSize(tensor); ++i) {
    bytes[i] = (37 * i + 11) & (sample->dtype == TB_BOOL ? 1 : 255);
  }
  return tensor;
}

static void compare(TB_Tensor tensor, const Sample* sample) {
  CHECK(TB_TensorType(tensor) == sample->dtype && TB_NumDims(tensor) == sample->rank);
  for (int32_t i = 0; i < sample->rank; ++i) CHECK(TB_Dim(tensor, i) == sample->dims[i]);
  if (sample->dtype == TB_STRING) {
    for (int i = 0; i < 3; ++i) CHECK(holds_string(tensor, i, STRINGS[i]));
  } else {
    const TB_Tensor expected = tensor_of(sample);
    CHECK(holds(tensor, TB_TensorData(expected), TB_TensorByteSize(expected)));
  }
}

static int has_suffix(const Saved* saved, const char* suffix) {
  return equal(strrchr(saved->path, '.'), suffix);
}

static void write_file(const Saved* saved) {
  const TB_Writer writer = MAKE(TB_NewWriter, saved->path, 0, saved->flags);
  if (has_suffix(saved, ".safetensors")) OK(TB_WriterAddMetadata(writer, "release", "\"1.0\"\n"));
  const Sample* const first = SAMPLES + saved->first;
  for (const Sample* sample = first; sample < first + saved->count; ++sample) {
    OK(TB_WriterDeclareTensor(writer, sample->name, sample->dtype, sample->dims, sample->rank));
  }
  for (const Sample* sample = first; sample < first + saved->count; ++sample) {
    OK(TB_WriterWriteTensor(writer, sample->name, tensor_of(sample), 0));
  }
  OK(TB_WriterCommit(writer, NULL));
  release_all();
}

static void read_file(const Saved* saved, uint32_t flags) {
  const TB_File file = MAKE(TB_OpenFile, saved->path, flags);
  CHECK(TB_FileTensorCount(file) == (int64_t)saved->count);
  const Sample* const first = SAMPLES + saved->first;
  for (const Sample* sample = first; sample < first + saved->count; ++sample) {
    compare(MAKE(TB_FindTensor, file, has_suffix(saved, ".npy") ? "arr_0" : sample->name), sample);
  }
  if (has_suffix(saved, ".safetensors")) {
    TB_Metadata entry = {.struct_size = sizeof entry};
    OK(TB_FindMetadata(file, "release", &entry));
    CHECK(equal(entry.value, "\"1.0\"\n"));
  }
  release_all();
}

static void write_proto(const Saved* saved) {
  TB_Buffer* buffer = TB_NewBuffer();
  OK(TB_ToTensorProto(tensor_of(&SAMPLES[saved->first]), buffer));
  FILE* file = fopen(saved->path, "wb");
  CHECK(file && fwrite(buffer->data, buffer->length, 1, file) == 1 && fclose(file) == 0);
  TB_DeleteBuffer(buffer);
  release_all();
}

static void read_proto(const Saved* saved) {
  const TB_Storage bytes = MAKE(TB_MapStorage, saved->path, 0, -1, 0);
  compare(MAKE(TB_FromTensorProto, TB_StorageData(bytes), TB_StorageSize(bytes), 0),
          &SAMPLES[saved->first]);
  release_all();
}

int main(int argc, char** argv) {
  const int writes = argc == 2 && equal(argv[1], "--write");
  for (size_t i = 0; i < COUNT(FILES); ++i) {
    if (writes) write_file(&FILES[i]);
    read_file(&FILES[i], 0);
    read_file(&FILES[i], TB_OPEN_IN_MEMORY);
  }
  for (size_t i = 0; i < COUNT(PROTOS); ++i) {
    if (writes) write_proto(&PROTOS[i]);
    read_proto(&PROTOS[i]);
  }
  return 0;
}
