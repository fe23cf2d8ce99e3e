// The library that is linked, and a second copy in the same process: two_copies COPY.
#include "support.hpp"
#include "tests/capi/foreign.h"

namespace {

TB_Tensor their_tensor(void* other, float* data, int& freed) {
  const int64_t count = 3;
  TB_Tensor tensor = 0;
  CHECK(IN(other, TB_NewTensor)(TB_FLOAT32, &count, 1, data, 12, count_call, &freed, &tensor) == 0);
  return tensor;
}

// Slot for slot, so that only their generations tell the handles apart.
void each_refuses_the_others_handles(void* other) {
  float data[3] = {};
  int freed = 0;
  std::vector<std::pair<Tensor, TB_Tensor>> pairs(100);
  for (auto& pair : pairs) pair = {lend(freed), their_tensor(other, data, freed)};
  for (const auto& [ours, theirs] : pairs) {
    CHECK(TB_TensorData(theirs) == nullptr && IN(other, TB_TensorData)(ours.handle()) == nullptr);
    CHECK(TB_GetCode(TB_CopyTensor(ours.handle(), theirs, 0)) == TB_CODE_INVALID_ARGUMENT);
    CHECK(TB_GetCode(TB_Release(theirs)) == TB_CODE_INVALID_ARGUMENT);
    CHECK(TB_GetCode(IN(other, TB_Release)(ours.handle())) == TB_CODE_INVALID_ARGUMENT);
  }
  CHECK(freed == 0 && TB_LiveHandleCount() == 100 && IN(other, TB_LiveHandleCount)() == 100);
  for (const auto& pair : pairs) CHECK(IN(other, TB_Release)(pair.second) == 0);
  pairs.clear();
  CHECK(freed == 200);
}

TB_Tensor send(void* other, const Tensor& tensor) {
  TB_Tensor theirs = 0;
  CHECK(IN(other, TB_FromDLPack)(tensor.to_dlpack(), &theirs) == 0);
  return theirs;
}

Tensor take_back(void* other, TB_Tensor theirs) {
  DLManagedTensorVersioned* managed = nullptr;
  CHECK(IN(other, TB_ToDLPack)(theirs, &managed) == 0 && IN(other, TB_Release)(theirs) == 0);
  return Tensor::from_dlpack(managed);
}

void they_exchange_through_dlpack(void* other) {
  float data[] = {4, 5, 6};
  int freed = 0;
  Tensor ours = take_back(other, their_tensor(other, data, freed));
  CHECK(ours.mutable_data() == data);
  TB_Tensor theirs = send(other, ours.read_only());
  ours.reset();
  CHECK(IN(other, TB_TensorData)(theirs) == data && !IN(other, TB_TensorMutableData)(theirs));
  CHECK(freed == 0 && IN(other, TB_Release)(theirs) == 0 && freed == 1);

  // Each deleter then calls the other copy's, which must not overflow the stack.
  ours = lend(freed).slice(0, 2, 3, -1);
  for (int trip = 0; trip < 100'000; ++trip) ours = take_back(other, send(other, ours));
  CHECK(values(ours) == Floats{3, 2, 1} && freed == 1);
  ours.reset();
  CHECK(freed == 2);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  // The second has a C library of its own too.
  for (void* other : {load(argv[1]), from_loader(dlmopen(LM_ID_NEWLM, argv[1], RTLD_NOW))}) {
    CHECK(IN(other, TB_Release) != TB_Release);
    each_refuses_the_others_handles(other);
    they_exchange_through_dlpack(other);
    TB_MemoryStats theirs = {.struct_size = sizeof theirs};
    CHECK(IN(other, TB_GetMemoryStats)(&theirs) == 0 && theirs.live_storages == 0);
    CHECK(nothing_is_live());
  }
}
