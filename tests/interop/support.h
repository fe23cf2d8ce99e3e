// What the tests of both C APIs share.
#ifndef TENSORBUF_TESTS_INTEROP_SUPPORT_H_
#define TENSORBUF_TESTS_INTEROP_SUPPORT_H_

#include <gtest/gtest.h>

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "tensorbuf/tensorbuf.h"

// Throws the message of a failed call, which fails the running test.
inline void Check(TB_Status status) {
  char message[TB_MESSAGE_CAPACITY];
  if (status != 0) throw std::runtime_error(TB_Message(status, message, sizeof message));
}

inline int64_t LiveStorages() {
  TB_MemoryStats stats{};
  stats.struct_size = sizeof stats;
  Check(TB_GetMemoryStats(&stats));
  return stats.live_storages;
}

// Fails a test that leaves a handle or a storage behind.
class LeakCheckedTest : public testing::Test {
 protected:
  int64_t StoragesOfThisTest() const { return LiveStorages() - storages_; }

 private:
  void TearDown() override {
    EXPECT_EQ(TB_LiveHandleCount(), handles_);
    EXPECT_EQ(StoragesOfThisTest(), 0);
  }

  int64_t handles_ = TB_LiveHandleCount();
  int64_t storages_ = LiveStorages();
};

inline TB_Tensor NewVector(int32_t dtype, int64_t count) {
  TB_Tensor tensor = 0;
  Check(TB_AllocateTensor(dtype, &count, 1, &tensor));
  return tensor;
}

inline TB_Tensor NewFloats(const std::vector<float>& values) {
  TB_Tensor tensor = NewVector(TB_FLOAT32, std::ssize(values));
  Check(TB_TensorWrite(tensor, values.data(), values.size() * sizeof(float)));
  return tensor;
}

// All but the first element of a vector, which puts the data off the allocator's alignment.
inline TB_Tensor Tail(TB_Tensor vector) {
  TB_Tensor tail = 0;
  Check(TB_Slice(vector, 0, 1, TB_Dim(vector, 0) - 1, 1, &tail));
  return tail;
}

inline std::vector<float> Floats(const void* data, int64_t count) {
  const auto* first = static_cast<const float*>(data);
  return {first, first + count};
}

inline std::vector<float> Floats(TB_Tensor tensor) {
  return Floats(TB_TensorData(tensor), TB_TensorElementCount(tensor));
}

#endif
