// Buffers, tensors and numbers, exchanged with TensorFlow's C API.
#include <gtest/gtest.h>
#include <tensorflow/c/c_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "support.h"
#include "tensorbuf/tensorbuf.h"

namespace {

static_assert(sizeof(TB_Buffer) == sizeof(TF_Buffer));
static_assert(offsetof(TB_Buffer, data) == offsetof(TF_Buffer, data));
static_assert(offsetof(TB_Buffer, length) == offsetof(TF_Buffer, length));
static_assert(offsetof(TB_Buffer, data_deallocator) == offsetof(TF_Buffer, data_deallocator));
static_assert(
    std::is_same_v<decltype(TB_Buffer::data_deallocator), decltype(TF_Buffer::data_deallocator)>);

struct SharedType {
  int32_t ours;
  TF_DataType theirs;
};

constexpr SharedType kWholeByteTypes[] = {
    {TB_BOOL, TF_BOOL},
    {TB_INT8, TF_INT8},
    {TB_INT16, TF_INT16},
    {TB_INT32, TF_INT32},
    {TB_INT64, TF_INT64},
    {TB_UINT8, TF_UINT8},
    {TB_UINT16, TF_UINT16},
    {TB_UINT32, TF_UINT32},
    {TB_UINT64, TF_UINT64},
    {TB_BFLOAT16, TF_BFLOAT16},
    {TB_FLOAT16, TF_HALF},
    {TB_FLOAT32, TF_FLOAT},
    {TB_FLOAT64, TF_DOUBLE},
    {TB_COMPLEX64, TF_COMPLEX64},
    {TB_COMPLEX128, TF_COMPLEX128},
    {TB_FLOAT8_E5M2, TF_FLOAT8_E5M2},
    {TB_FLOAT8_E4M3FN, TF_FLOAT8_E4M3FN},
    {TB_FLOAT8_E4M3FNUZ, TF_FLOAT8_E4M3FNUZ},
    {TB_FLOAT8_E4M3B11FNUZ, TF_FLOAT8_E4M3B11FNUZ},
    {TB_FLOAT8_E5M2FNUZ, TF_FLOAT8_E5M2FNUZ},
};
constexpr SharedType kFourBitTypes[] = {{TB_INT4, TF_INT4}, {TB_UINT4, TF_UINT4}};

TF_Buffer* AsTF(TB_Buffer* buffer) { return reinterpret_cast<TF_Buffer*>(buffer); }
TB_Buffer* AsTB(TF_Buffer* buffer) { return reinterpret_cast<TB_Buffer*>(buffer); }

// TensorFlow gets a handle of its own, which it releases even if it fails.
TF_Tensor* ToTensorFlow(TB_Tensor tensor) {
  TB_Tensor theirs = 0;
  Check(TB_Retain(tensor, &theirs));
  const int64_t count = TB_Dim(tensor, 0);
  return TF_NewTensor(static_cast<TF_DataType>(TB_TensorType(tensor)), &count, 1,
                      const_cast<void*>(TB_TensorData(tensor)), TB_TensorByteSize(tensor),
                      TB_ReleaseDeallocator, reinterpret_cast<void*>(theirs));
}

// Takes over `theirs`.
TB_Tensor FromTensorFlow(TF_Tensor* theirs) {
  const int64_t count = TF_Dim(theirs, 0);
  TB_Tensor tensor = 0;
  Check(TB_NewTensor(
      TF_TensorType(theirs), &count, 1, TF_TensorData(theirs), TF_TensorByteSize(theirs),
      [](void*, size_t, void* arg) { TF_DeleteTensor(static_cast<TF_Tensor*>(arg)); }, theirs,
      &tensor));
  return tensor;
}

// A graph that is empty, or computes y = op(x) on float32.
class Graph {
 public:
  Graph() = default;

  explicit Graph(const char* op) {
    TF_OperationDescription* x = TF_NewOperation(graph_.get(), "Placeholder", "x");
    TF_SetAttrType(x, "dtype", TF_FLOAT);
    Finish(x);
    TF_OperationDescription* y = TF_NewOperation(graph_.get(), op, "y");
    TF_AddInput(y, Output("x"));
    Finish(y);
  }

  void Save(TF_Buffer* to) {
    TF_GraphToGraphDef(graph_.get(), to, status_.get());
    CheckStatus();
  }

  void Load(const TF_Buffer* from) {
    TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
    TF_GraphImportGraphDef(graph_.get(), from, options, status_.get());
    TF_DeleteImportGraphDefOptions(options);
    CheckStatus();
  }

  TB_Tensor Run(TB_Tensor input) {
    TF_SessionOptions* options = TF_NewSessionOptions();
    TF_Session* session = TF_NewSession(graph_.get(), options, status_.get());
    TF_DeleteSessionOptions(options);
    CheckStatus();
    const TF_Output x = Output("x");
    const TF_Output y = Output("y");
    TF_Tensor* fed = ToTensorFlow(input);
    TF_Tensor* fetched = nullptr;
    TF_SessionRun(session, nullptr, &x, &fed, 1, &y, &fetched, 1, nullptr, 0, nullptr,
                  status_.get());
    CheckStatus();
    TF_DeleteTensor(fed);
    TF_DeleteSession(session, status_.get());
    CheckStatus();
    return FromTensorFlow(fetched);
  }

  TF_Output Output(const char* name) { return {TF_GraphOperationByName(graph_.get(), name), 0}; }

 private:
  void Finish(TF_OperationDescription* description) {
    TF_FinishOperation(description, status_.get());
    CheckStatus();
  }

  void CheckStatus() {
    if (TF_GetCode(status_.get()) != TF_OK) throw std::runtime_error(TF_Message(status_.get()));
  }

  std::unique_ptr<TF_Graph, void (*)(TF_Graph*)> graph_{TF_NewGraph(), TF_DeleteGraph};
  std::unique_ptr<TF_Status, void (*)(TF_Status*)> status_{TF_NewStatus(), TF_DeleteStatus};
};

void ExpectNegGraph(const TF_Buffer* serialized) {
  Graph graph;
  graph.Load(serialized);
  ASSERT_NE(graph.Output("y").oper, nullptr);
  EXPECT_STREQ(TF_OperationOpType(graph.Output("y").oper), "Neg");
}

using TensorFlow = LeakCheckedTest;

TEST_F(TensorFlow, CodesHaveItsNumbers) {
  constexpr std::pair<int32_t, TF_Code> kCodes[] = {
      {TB_CODE_OK, TF_OK},
      {TB_CODE_CANCELLED, TF_CANCELLED},
      {TB_CODE_UNKNOWN, TF_UNKNOWN},
      {TB_CODE_INVALID_ARGUMENT, TF_INVALID_ARGUMENT},
      {TB_CODE_DEADLINE_EXCEEDED, TF_DEADLINE_EXCEEDED},
      {TB_CODE_NOT_FOUND, TF_NOT_FOUND},
      {TB_CODE_ALREADY_EXISTS, TF_ALREADY_EXISTS},
      {TB_CODE_PERMISSION_DENIED, TF_PERMISSION_DENIED},
      {TB_CODE_RESOURCE_EXHAUSTED, TF_RESOURCE_EXHAUSTED},
      {TB_CODE_FAILED_PRECONDITION, TF_FAILED_PRECONDITION},
      {TB_CODE_ABORTED, TF_ABORTED},
      {TB_CODE_OUT_OF_RANGE, TF_OUT_OF_RANGE},
      {TB_CODE_UNIMPLEMENTED, TF_UNIMPLEMENTED},
      {TB_CODE_INTERNAL, TF_INTERNAL},
      {TB_CODE_UNAVAILABLE, TF_UNAVAILABLE},
      {TB_CODE_DATA_LOSS, TF_DATA_LOSS},
      {TB_CODE_UNAUTHENTICATED, TF_UNAUTHENTICATED},
  };
  for (const auto& [ours, theirs] : kCodes) {
    EXPECT_EQ(ours, theirs);
    EXPECT_EQ(TB_GetCode(TB_NewStatus(theirs, "from TensorFlow")), ours);
  }
}

TEST_F(TensorFlow, TypesHaveItsNumbers) {
  const auto expect_same_numbers = [](const auto& types) {
    for (const auto& [ours, theirs] : types) {
      EXPECT_EQ(ours, theirs);
      EXPECT_EQ(TB_TypeToForeign(ours, TB_SYSTEM_TENSORFLOW), theirs);
      EXPECT_EQ(TB_TypeFromForeign(theirs, TB_SYSTEM_TENSORFLOW), ours);
    }
  };
  expect_same_numbers(kWholeByteTypes);
  expect_same_numbers(kFourBitTypes);
  EXPECT_EQ(TB_TypeFromForeign(TF_STRING, TB_SYSTEM_TENSORFLOW), TB_STRING);
  EXPECT_EQ(TB_TypeFromForeign(TF_RESOURCE, TB_SYSTEM_TENSORFLOW), TB_RESOURCE);
  EXPECT_EQ(TB_TypeFromForeign(TF_VARIANT, TB_SYSTEM_TENSORFLOW), TB_VARIANT);
  for (TF_DataType theirs_alone : {TF_QINT8, TF_QUINT8, TF_QINT16, TF_QUINT16, TF_QINT32}) {
    EXPECT_EQ(TB_TypeFromForeign(theirs_alone, TB_SYSTEM_TENSORFLOW), -1);
  }
}

TEST_F(TensorFlow, FillsAndReadsOurBuffer) {
  TB_Buffer* filled = TB_NewBuffer();
  Graph("Neg").Save(AsTF(filled));
  TB_Buffer* copy = TB_NewBufferFromString(filled->data, filled->length);
  ExpectNegGraph(AsTF(filled));
  TB_DeleteBuffer(filled);
  ExpectNegGraph(AsTF(copy));
  TB_DeleteBuffer(copy);
}

TEST_F(TensorFlow, ItsBufferMovesIntoAStorageAndBack) {
  TF_Buffer* saved = TF_NewBuffer();
  Graph("Neg").Save(saved);
  const TF_Buffer original = TF_GetBuffer(saved);
  TB_Storage storage = 0;
  Check(TB_StorageFromBuffer(AsTB(saved), TB_MEMORY_READ_ONLY, &storage));
  EXPECT_EQ(TF_GetBuffer(saved).data_deallocator, nullptr);
  TF_DeleteBuffer(saved);
  EXPECT_EQ(TB_StorageData(storage), original.data);

  TF_Buffer* exported = TF_NewBuffer();
  Check(TB_StorageToBuffer(storage, AsTB(exported)));
  Check(TB_Release(storage));
  EXPECT_EQ(TF_GetBuffer(exported).data, original.data);
  EXPECT_EQ(TF_GetBuffer(exported).length, original.length);
  ExpectNegGraph(exported);
  EXPECT_EQ(StoragesOfThisTest(), 1);
  TF_DeleteBuffer(exported);
}

TEST_F(TensorFlow, OurStorageOutlivesItsBuffer) {
  TB_Storage storage = 0;
  Check(TB_AllocateStorage(100, 0, 0, 0, &storage));
  TF_Buffer* exported = TF_NewBuffer();
  Check(TB_StorageToBuffer(storage, AsTB(exported)));
  EXPECT_EQ(TB_IsOnlyReference(storage), 0);
  TF_DeleteBuffer(exported);
  EXPECT_EQ(TB_IsOnlyReference(storage), 1);
  Check(TB_Release(storage));
}

TEST_F(TensorFlow, EveryWholeByteTypeGoesThereAndBackAtOneAddress) {
  for (const auto& [ours, theirs] : kWholeByteTypes) {
    SCOPED_TRACE(TB_TypeName(ours));
    EXPECT_EQ(TF_DataTypeSize(theirs) * 8, TB_TypeBits(ours));
    TB_Tensor tensor = NewVector(ours, 5);
    TB_Tensor back = FromTensorFlow(ToTensorFlow(tensor));
    EXPECT_EQ(TB_TensorType(back), ours);
    EXPECT_EQ(TB_TensorData(back), TB_TensorData(tensor));
    Check(TB_Release(tensor));
    Check(TB_Release(back));
  }
}

TEST_F(TensorFlow, ItsTensorOutlivesOurHandle) {
  TB_Tensor tensor = NewFloats({1, 2, 3});
  TF_Tensor* theirs = ToTensorFlow(tensor);
  Check(TB_Release(tensor));
  EXPECT_EQ(StoragesOfThisTest(), 1);
  EXPECT_EQ(Floats(TF_TensorData(theirs), 3), (std::vector<float>{1, 2, 3}));
  TF_DeleteTensor(theirs);
}

TEST_F(TensorFlow, OurHandleOutlivesItsTensor) {
  TB_Tensor tensor = NewFloats({1, 2, 3});
  TF_Tensor* theirs = ToTensorFlow(tensor);
  EXPECT_EQ(TB_IsOnlyReference(tensor), 0);
  TF_DeleteTensor(theirs);
  EXPECT_EQ(TB_IsOnlyReference(tensor), 1);
  EXPECT_EQ(Floats(tensor), (std::vector<float>{1, 2, 3}));
  Check(TB_Release(tensor));
}

TEST_F(TensorFlow, OurLastViewDeletesItsTensor) {
  alignas(64) float values[] = {1, 2, 3};
  const int64_t count = 3;
  int frees = 0;
  TB_Tensor tensor = FromTensorFlow(TF_NewTensor(
      TF_FLOAT, &count, 1, values, sizeof values,
      [](void*, size_t, void* arg) { ++*static_cast<int*>(arg); }, &frees));
  TB_Tensor view = Tail(tensor);
  Check(TB_Release(tensor));
  EXPECT_EQ(TB_TensorData(view), &values[1]);
  EXPECT_EQ(frees, 0);
  Check(TB_Release(view));
  EXPECT_EQ(frees, 1);
}

TEST_F(TensorFlow, ASessionReadsOurInputAndWeHoldItsOutput) {
  TB_Tensor input = NewFloats({1, -2, 3});
  TB_Tensor output = Graph("Neg").Run(input);
  EXPECT_EQ(Floats(output), (std::vector<float>{-1, 2, -3}));
  EXPECT_EQ(Floats(input), (std::vector<float>{1, -2, 3}));
  Check(TB_Release(input));
  Check(TB_Release(output));
}

TEST_F(TensorFlow, ASessionDoesNotCopyOurInput) {
  TB_Tensor input = NewFloats({1, 2, 3});
  TB_Tensor output = Graph("Identity").Run(input);
  EXPECT_EQ(TB_TensorData(output), TB_TensorData(input));
  Check(TB_Release(input));
  Check(TB_Release(output));
}

TEST_F(TensorFlow, CopiesMisalignedDataAndReleasesItAtOnce) {
  TB_Tensor tensor = NewFloats({1, 2, 3});
  TB_Tensor tail = Tail(tensor);
  Check(TB_Release(tensor));
  TF_Tensor* theirs = ToTensorFlow(tail);
  EXPECT_NE(TF_TensorData(theirs), TB_TensorData(tail));
  EXPECT_EQ(Floats(TF_TensorData(theirs), 2), (std::vector<float>{2, 3}));
  EXPECT_EQ(TB_IsOnlyReference(tail), 1);
  TF_DeleteTensor(theirs);
  Check(TB_Release(tail));
}

TEST_F(TensorFlow, RefusesPackedFourBitDataAndStillReleasesIt) {
  for (const auto& [ours, theirs] : kFourBitTypes) {
    EXPECT_EQ(TF_DataTypeSize(theirs), 1);
    TB_Tensor tensor = NewVector(ours, 6);
    EXPECT_EQ(ToTensorFlow(tensor), nullptr);
    EXPECT_EQ(TB_IsOnlyReference(tensor), 1);
    Check(TB_Release(tensor));
  }
}

}  // namespace
