// Runs a model that squares a float32 vector `x` into `y`, on our input and into our output.
#include <onnxruntime_c_api.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <tensorbuf/tensorbuf.h>

static const OrtApi* ort;

static void fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void check(TB_Status status) {
  char message[TB_MESSAGE_CAPACITY];
  if (status != 0) fail(TB_Message(status, message, sizeof message));
}

static void check_ort(OrtStatus* status) {
  if (status != NULL) fail(ort->GetErrorMessage(status));
}

// The tensor must be contiguous, and must outlive the value.
static OrtValue* lend(TB_Tensor tensor, const OrtMemoryInfo* cpu) {
  TB_TensorSpec spec = {.struct_size = sizeof spec};
  check(TB_GetTensorSpec(tensor, &spec));
  const void* data = NULL;
  check(TB_TensorWaitForReadReady(tensor, -1, &data));
  ONNXTensorElementDataType type = TB_TypeToForeign(spec.dtype, TB_SYSTEM_ONNXRUNTIME);
  OrtValue* value = NULL;
  check_ort(ort->CreateTensorWithDataAsOrtValue(cpu, (void*)data, spec.byte_size, spec.dims,
                                                spec.rank, type, &value));
  return value;
}

static void run(OrtSession* session, TB_Tensor input, TB_Tensor output) {
  check(TB_TensorWaitForWriteReady(output, -1, NULL));  // Refuses a read-only output.
  OrtMemoryInfo* cpu = NULL;
  check_ort(ort->CreateCpuMemoryInfo(OrtDeviceAllocator, OrtMemTypeDefault, &cpu));
  OrtValue* x = lend(input, cpu);
  OrtValue* y = lend(output, cpu);
  check_ort(ort->Run(session, NULL, (const char*[]){"x"}, (const OrtValue*[]){x}, 1,
                     (const char*[]){"y"}, 1, &y));
  ort->ReleaseValue(x);
  ort->ReleaseValue(y);
  ort->ReleaseMemoryInfo(cpu);
}

int main(int argc, char** argv) {
  if (argc != 2) fail("usage: onnxruntime_example MODEL");
  ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
  OrtEnv* env = NULL;
  check_ort(ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "example", &env));
  check_ort(ort->DisableTelemetryEvents(env));
  OrtSession* session = NULL;
  check_ort(ort->CreateSession(env, argv[1], NULL, &session));

  const float values[] = {1, 2, 3};
  TB_Tensor input = 0;
  TB_Tensor output = 0;
  check(TB_AllocateTensor(TB_FLOAT32, (int64_t[]){3}, 1, &input));
  check(TB_AllocateTensor(TB_FLOAT32, (int64_t[]){3}, 1, &output));
  check(TB_TensorWrite(input, values, sizeof values));
  run(session, input, output);

  const float* squares = TB_TensorData(output);
  printf("%g %g %g\n", squares[0], squares[1], squares[2]);
  if (squares[0] != 1 || squares[1] != 4 || squares[2] != 9) fail("those are not the squares");
  check(TB_Release(input));
  check(TB_Release(output));
  ort->ReleaseSession(session);
  ort->ReleaseEnv(env);
  return 0;
}
