// The flags that several calls take. Each function names those that it takes, and those for files,
// Arrow and arenas are in their own headers.
//
// No two flags of release 1.0 share a bit, so one passed to the wrong function is refused; later
// ones may. These are in one enum because C++ does not let `|` join two.
#ifndef TENSORBUF_FLAGS_H_
#define TENSORBUF_FLAGS_H_

enum {
  /// Nothing can be written through the handle, nor through anything reached from it.
  TB_MEMORY_READ_ONLY = 1,
  /// New memory is filled with zero bytes, or a new quantized tensor with its zero points.
  TB_MEMORY_ZEROED = 2,
  /// Gives TB_CODE_FAILED_PRECONDITION if the shared library of a given callback cannot be kept
  /// loaded, as when `dlmopen` put it in another namespace. Any other stays loaded, with or without
  /// this flag and whatever `dlclose` is called, until the last of its callbacks has returned.
  TB_MEMORY_KEEP_MODULE = 4,
  /// New memory can be passed to other processes (see tensorbuf/shared.h). It is zeroed, is all
  /// claimed from the system at once, and holds a descriptor. Not with an allocator. Its errors
  /// are the system's.
  TB_MEMORY_SHARED = 8,

  /// The tensor is state that lasts between runs. See TB_ResetVariable.
  TB_TENSOR_VARIABLE = 0x1000,
  /// The signature fixes nothing, not even the rank. `signature` is then NULL.
  TB_TENSOR_UNKNOWN_RANK = 0x2000,
  /// Makes a description with no bytes. Describing one gives TB_ALLOCATION_NONE instead of this
  /// flag, so that making a tensor from its spec allocates it.
  TB_TENSOR_DATALESS = 0x4000,

  /// A value beyond the target type's range becomes its nearest finite value. So does infinity.
  TB_COPY_SATURATE = 0x10000,
  /// Quantizing rounds ties away from zero, as TensorFlow Lite's reference kernels do.
  TB_COPY_TIES_AWAY = 0x20000,
  /// The source is repeated to fill the target's shape, as in an assignment in NumPy. Only for
  /// TB_CopyTensor and TB_CopyTensorWithOptions.
  TB_COPY_BROADCAST = 0x40000,
  /// Joins the tensors along a new axis of the result, as NumPy's `stack` does.
  TB_CONCATENATE_STACK = 0x80000,

  /// The import holds a duplicate of the descriptor, so that it can be exported in turn.
  TB_SHARED_KEEP_DESCRIPTOR = 0x20000000
};

#endif
