// The copy of libtensorbuf that this process uses, chosen when the extension is imported.
#ifndef TENSORBUF_PYTHON_LIBRARY_H_
#define TENSORBUF_PYTHON_LIBRARY_H_

#include <string>

#include "tensorbuf/tensorbuf.h"

// clang-format off
#define TENSORBUF_FUNCTIONS(X)                                                                    \
  X(Version) X(GetCode) X(Message) X(NewStatus)                                                   \
  X(Retain) X(RetainReadOnly) X(Release) X(ReleaseDeallocator) X(HandleKind) X(SharesRoot)        \
  X(IsOnlyReference) X(Describe) X(GetMemoryStats) X(ListLiveHandles)                             \
  X(TypeAt) X(TypeFamily) X(SliceAxes) X(TypeBits) X(TypeBlockLength) X(TypeName) X(TypeToForeign) X(TypeFromForeign)        \
  X(NewBuffer) X(NewBufferFromString) X(DeleteBuffer) X(StorageFromBuffer) X(StorageToBuffer)     \
  X(NewAllocator) X(NewPoolAllocator) X(PlanArena) X(NewArena) X(ArenaSize) X(ArenaOffset)        \
  X(NewArenaTensor)                                                                               \
  X(AllocateStorage) X(NewStorage) X(MapStorage) X(SliceStorage) X(StorageRoot) X(StorageData)    \
  X(StorageSize) X(GetStorageInfo) X(ExportSharedStorage) X(ImportSharedStorage)                  \
  X(NewTensorFromSpec) X(AllocateTensor) X(GetTensorSpec) X(TensorStorage) X(TensorByteSize)      \
  X(TensorData) X(TensorUniqueName) X(ShapesAreCompatible) X(Resize) X(ResetVariable)             \
  X(WithQuantization)                                                                             \
  X(Reshape) X(Transpose) X(Index) X(Broadcast) X(Bitcast) X(Rename) X(RawView)          \
  X(CopyTensorWithOptions) X(CloneTensor) X(TensorRead) X(TensorWrite) X(MaxThreads)              \
  X(SetMaxThreads)                                                                                \
  X(NewStringTensor) X(TensorStringAt) X(ToTFLiteStrings) X(FromTFLiteStrings)                    \
  X(FillAllocationDescription) X(FillTensorDescription) X(ToTensorProto) X(FromTensorProto)       \
  X(NewFence) X(SignalFence) X(FenceIsDone) X(WaitForFence) X(GetPollDescriptor) X(OnFenceDone)   \
  X(TensorAttachFence) X(TensorWaitForReadReady) X(TensorWaitForWriteReady)                       \
  X(TensorWaitForAccess) X(TensorVersion) X(TensorHasChanged) X(TensorSetChanged)                 \
  X(NewDelegate) X(NewDelegateStorage) X(BindDelegate) X(TensorDelegate)                          \
  X(TensorBufferHandle) X(TensorWaitForDeviceReady) X(TensorIsStale) X(TensorSetStale)            \
  X(ToDLPack) X(FromDLPack) X(ToLegacyDLPack) X(FromLegacyDLPack) X(ToArrow) X(FromArrow)         \
  X(OpenFileWithOptions) X(OpenFileFromStorage) X(FileTensorCount) X(FileTensorName)              \
  X(FileTensorIndex) X(FileTensorAt) X(GetFileTensorSpec) X(FileMetadataCount) X(FileMetadataAt)  \
  X(NewWriterWithOptions) X(WriterAddMetadata) X(WriterDeclareTensor) X(WriterWriteTensor)        \
  X(WriterCommit) X(ConvertFile) X(SetInterruptCheck)
// clang-format on

namespace tensorbuf::python {

// `tb.Release` is TB_Release, and so on. Linking to the library instead would bind the extension to
// any copy that is already loaded, even one that is too old.
struct Library {
#define TENSORBUF_DECLARE(name) decltype(&TB_##name) name;  // NOLINT(bugprone-macro-parentheses)
  TENSORBUF_FUNCTIONS(TENSORBUF_DECLARE)
#undef TENSORBUF_DECLARE
};

extern Library tb;

// Fills `tb` from the copy that the process has loaded, if it is new enough, or else from the
// package's own. Returns that copy's path.
std::string LoadLibrary();

}  // namespace tensorbuf::python

#endif
