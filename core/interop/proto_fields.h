// The field numbers of TensorFlow's messages.
#pragma once

#include <cstdint>

namespace tb::proto {

// TensorDescription starts as TensorProto does.
enum TensorField : uint8_t {
  kDtype = 1,
  kShape = 2,
  kAllocation = 4,  // TensorDescription's
  kTensorContent = 4,
  kFloatVal = 5,
  kDoubleVal = 6,
  kIntVal = 7,
  kStringVal = 8,
  kScomplexVal = 9,
  kInt64Val = 10,
  kBoolVal = 11,
  kDcomplexVal = 12,
  kHalfVal = 13,
  kUint32Val = 16,
  kUint64Val = 17,
  kFloat8Val = 18,
};

enum ShapeField : uint8_t { kDim = 2, kUnknownRank = 3 };

enum DimField : uint8_t { kSize = 1 };

enum AllocationField : uint8_t {
  kRequestedBytes = 1,
  kAllocatedBytes = 2,
  kAllocatorName = 3,
  kHasSingleReference = 5,
  kPtr = 6,
};

}  // namespace tb::proto
