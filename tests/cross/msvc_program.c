// A program for MSVC's ABI that has no C runtime, so the library must free what it allocated.
#include <tensorbuf/tensorbuf.h>

__declspec(dllimport) _Noreturn void ExitProcess(unsigned status);

int _fltused;  // NOLINT(bugprone-reserved-identifier): MSVC's ABI asks for it

static int returns;

static void require(int holds, unsigned line) {
  if (!holds) ExitProcess(line);
}
#define REQUIRE(condition) require(condition, __LINE__)

static void count_return(void* data, size_t length, void* arg) {
  returns += data == arg && length == 6 * sizeof(float);
}

void start(void) {
  static float values[] = {0, 1, 2, 3, 4, 5};
  static const int64_t dims[] = {2, 3};
  static double read[6];
  static TB_Buffer proto;
  static TB_MemoryStats stats = {.struct_size = sizeof stats};
  static char message[TB_MESSAGE_CAPACITY];
  TB_Tensor tensor = 0;
  TB_Tensor transposed = 0;
  TB_Tensor wide = 0;
  REQUIRE(!TB_NewTensor(TB_FLOAT32, dims, 2, values, sizeof values, count_return, values, &tensor));
  REQUIRE(!TB_Transpose(tensor, NULL, 0, &transposed));
  REQUIRE(!TB_CloneTensor(transposed, TB_FLOAT64, 0, &wide));
  REQUIRE(!TB_TensorRead(wide, read, sizeof read) && read[1] == 3 && read[4] == 2);
  REQUIRE(!TB_ToTensorProto(wide, &proto));
  proto.data_deallocator((void*)proto.data, proto.length);
  REQUIRE(!TB_Release(tensor) && !TB_Release(wide) && returns == 0);
  REQUIRE(!TB_Release(transposed) && returns == 1);
  const TB_Status twice = TB_Release(tensor);
  REQUIRE(TB_GetCode(twice) == TB_CODE_INVALID_ARGUMENT);
  REQUIRE(TB_Message(twice, message, sizeof message)[0] != '\0');
  REQUIRE(!TB_GetMemoryStats(&stats) && stats.live_handles == 0 && stats.live_storages == 0);
  ExitProcess(0);
}
