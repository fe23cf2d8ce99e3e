// Every public struct's layout on 64-bit Linux, and every constant's value. A released line never
// changes, but for the SIZE of a struct that grows.
#include <stddef.h>

#include "tensorbuf/tensorbuf.h"

#define SIZE(type, size) _Static_assert(sizeof(type) == (size), "the size of " #type)
#define FIELD(type, field, offset, size)                                                    \
  _Static_assert(                                                                           \
      offsetof(type, field) == (offset) && sizeof(__typeof__(((type*)0)->field)) == (size), \
      "the place of " #type "." #field)
#define VALUE(name, value) _Static_assert((name) == (value), "the value of " #name)

SIZE(TB_MemoryStats, 56);
FIELD(TB_MemoryStats, struct_size, 0, 8);
FIELD(TB_MemoryStats, live_handles, 8, 8);
FIELD(TB_MemoryStats, live_storages, 16, 8);
FIELD(TB_MemoryStats, allocated_bytes, 24, 8);
FIELD(TB_MemoryStats, peak_allocated_bytes, 32, 8);
FIELD(TB_MemoryStats, wrapped_bytes, 40, 8);
FIELD(TB_MemoryStats, mapped_bytes, 48, 8);

SIZE(TB_AllocatorSpec, 48);
FIELD(TB_AllocatorSpec, struct_size, 0, 8);
FIELD(TB_AllocatorSpec, name, 8, 8);
FIELD(TB_AllocatorSpec, allocate, 16, 8);
FIELD(TB_AllocatorSpec, deallocate, 24, 8);
FIELD(TB_AllocatorSpec, destroy, 32, 8);
FIELD(TB_AllocatorSpec, arg, 40, 8);

SIZE(TB_Quantization, 48);
FIELD(TB_Quantization, struct_size, 0, 8);
FIELD(TB_Quantization, scales, 8, 8);
FIELD(TB_Quantization, zero_points, 16, 8);
FIELD(TB_Quantization, count, 24, 8);
FIELD(TB_Quantization, block_size, 32, 8);
FIELD(TB_Quantization, axis, 40, 4);
FIELD(TB_Quantization, reserved, 44, 4);

SIZE(TB_SparseLevel, 40);
FIELD(TB_SparseLevel, format, 0, 4);
FIELD(TB_SparseLevel, dense_size, 4, 4);
FIELD(TB_SparseLevel, segments, 8, 8);
FIELD(TB_SparseLevel, segment_count, 16, 8);
FIELD(TB_SparseLevel, indices, 24, 8);
FIELD(TB_SparseLevel, index_count, 32, 8);

SIZE(TB_Sparsity, 40);
FIELD(TB_Sparsity, struct_size, 0, 8);
FIELD(TB_Sparsity, level_count, 8, 4);
FIELD(TB_Sparsity, block_map_count, 12, 4);
FIELD(TB_Sparsity, traversal_order, 16, 8);
FIELD(TB_Sparsity, block_map, 24, 8);
FIELD(TB_Sparsity, levels, 32, 8);

SIZE(TB_Buffer, 24);
FIELD(TB_Buffer, data, 0, 8);
FIELD(TB_Buffer, length, 8, 8);
FIELD(TB_Buffer, data_deallocator, 16, 8);

SIZE(TB_StorageInfo, 56);
FIELD(TB_StorageInfo, struct_size, 0, 8);
FIELD(TB_StorageInfo, root_offset, 8, 8);
FIELD(TB_StorageInfo, allocated_bytes, 16, 8);
FIELD(TB_StorageInfo, allocator_name, 24, 8);
FIELD(TB_StorageInfo, allocation_type, 32, 4);
FIELD(TB_StorageInfo, owns_memory, 36, 4);
FIELD(TB_StorageInfo, device_type, 40, 4);
FIELD(TB_StorageInfo, device_id, 44, 4);
FIELD(TB_StorageInfo, flags, 48, 4);
FIELD(TB_StorageInfo, reserved, 52, 4);

SIZE(TB_TensorSpec, 160);
FIELD(TB_TensorSpec, struct_size, 0, 8);
FIELD(TB_TensorSpec, dtype, 8, 4);
FIELD(TB_TensorSpec, rank, 12, 4);
FIELD(TB_TensorSpec, dims, 16, 8);
FIELD(TB_TensorSpec, strides, 24, 8);
FIELD(TB_TensorSpec, name, 32, 8);
FIELD(TB_TensorSpec, byte_offset, 40, 8);
FIELD(TB_TensorSpec, allocator, 48, 8);
FIELD(TB_TensorSpec, alignment, 56, 8);
FIELD(TB_TensorSpec, flags, 64, 4);
FIELD(TB_TensorSpec, is_contiguous, 68, 4);
FIELD(TB_TensorSpec, data, 72, 8);
FIELD(TB_TensorSpec, element_count, 80, 8);
FIELD(TB_TensorSpec, byte_size, 88, 8);
FIELD(TB_TensorSpec, device_type, 96, 4);
FIELD(TB_TensorSpec, device_id, 100, 4);
FIELD(TB_TensorSpec, allocation_type, 104, 4);
FIELD(TB_TensorSpec, reserved, 108, 4);
FIELD(TB_TensorSpec, signature, 112, 8);
FIELD(TB_TensorSpec, quantization, 120, 8);
FIELD(TB_TensorSpec, scale, 128, 8);
FIELD(TB_TensorSpec, zero_point, 136, 8);
FIELD(TB_TensorSpec, sparsity, 144, 8);
FIELD(TB_TensorSpec, string_capacity, 152, 8);

SIZE(TB_ArenaRequest, 40);
FIELD(TB_ArenaRequest, size, 0, 8);
FIELD(TB_ArenaRequest, alignment, 8, 8);
FIELD(TB_ArenaRequest, first_use, 16, 8);
FIELD(TB_ArenaRequest, last_use, 24, 8);
FIELD(TB_ArenaRequest, flags, 32, 4);
FIELD(TB_ArenaRequest, reserved, 36, 4);

SIZE(TB_CopyOptions, 64);
FIELD(TB_CopyOptions, struct_size, 0, 8);
FIELD(TB_CopyOptions, flags, 8, 4);
FIELD(TB_CopyOptions, max_threads, 12, 4);
FIELD(TB_CopyOptions, scales, 16, 8);
FIELD(TB_CopyOptions, biases, 24, 8);
FIELD(TB_CopyOptions, count, 32, 8);
FIELD(TB_CopyOptions, axis, 40, 4);
FIELD(TB_CopyOptions, reserved, 44, 4);
FIELD(TB_CopyOptions, double_scales, 48, 8);
FIELD(TB_CopyOptions, double_biases, 56, 8);

SIZE(TB_DelegateCopy, 48);
FIELD(TB_DelegateCopy, struct_size, 0, 8);
FIELD(TB_DelegateCopy, buffer_handle, 8, 8);
FIELD(TB_DelegateCopy, host, 16, 8);
FIELD(TB_DelegateCopy, size, 24, 8);
FIELD(TB_DelegateCopy, storage, 32, 8);
FIELD(TB_DelegateCopy, pending, 40, 8);

SIZE(TB_DelegateSpec, 64);
FIELD(TB_DelegateSpec, struct_size, 0, 8);
FIELD(TB_DelegateSpec, name, 8, 8);
FIELD(TB_DelegateSpec, allocate, 16, 8);
FIELD(TB_DelegateSpec, copy_from, 24, 8);
FIELD(TB_DelegateSpec, copy_to, 32, 8);
FIELD(TB_DelegateSpec, free_buffer, 40, 8);
FIELD(TB_DelegateSpec, destroy, 48, 8);
FIELD(TB_DelegateSpec, arg, 56, 8);

SIZE(TB_OpenOptions, 48);
FIELD(TB_OpenOptions, struct_size, 0, 8);
FIELD(TB_OpenOptions, flags, 8, 4);
FIELD(TB_OpenOptions, untyped_dtype, 12, 4);
FIELD(TB_OpenOptions, max_header_bytes, 16, 8);
FIELD(TB_OpenOptions, max_nesting, 24, 8);
FIELD(TB_OpenOptions, max_tensor_count, 32, 8);
FIELD(TB_OpenOptions, max_inflated_bytes, 40, 8);

SIZE(TB_Metadata, 48);
FIELD(TB_Metadata, struct_size, 0, 8);
FIELD(TB_Metadata, key, 8, 8);
FIELD(TB_Metadata, key_length, 16, 8);
FIELD(TB_Metadata, value, 24, 8);
FIELD(TB_Metadata, value_length, 32, 8);
FIELD(TB_Metadata, is_json, 40, 4);
FIELD(TB_Metadata, reserved, 44, 4);

SIZE(TB_SaveOptions, 40);
FIELD(TB_SaveOptions, struct_size, 0, 8);
FIELD(TB_SaveOptions, flags, 8, 4);
FIELD(TB_SaveOptions, format, 12, 4);
FIELD(TB_SaveOptions, dtype, 16, 4);
FIELD(TB_SaveOptions, reserved, 20, 4);
FIELD(TB_SaveOptions, keep_dtype, 24, 8);
FIELD(TB_SaveOptions, keep_dtype_count, 32, 8);

SIZE(TB_ConvertOptions, 56);
FIELD(TB_ConvertOptions, struct_size, 0, 8);
FIELD(TB_ConvertOptions, save, 8, 8);
FIELD(TB_ConvertOptions, metadata, 16, 8);
FIELD(TB_ConvertOptions, metadata_count, 24, 8);
FIELD(TB_ConvertOptions, progress, 32, 8);
FIELD(TB_ConvertOptions, warning, 40, 8);
FIELD(TB_ConvertOptions, arg, 48, 8);

SIZE(TB_InterruptCheck, 24);
FIELD(TB_InterruptCheck, struct_size, 0, 8);
FIELD(TB_InterruptCheck, callback, 8, 8);
FIELD(TB_InterruptCheck, arg, 16, 8);

VALUE(TB_CODE_OK, 0);
VALUE(TB_CODE_CANCELLED, 1);
VALUE(TB_CODE_UNKNOWN, 2);
VALUE(TB_CODE_INVALID_ARGUMENT, 3);
VALUE(TB_CODE_DEADLINE_EXCEEDED, 4);
VALUE(TB_CODE_NOT_FOUND, 5);
VALUE(TB_CODE_ALREADY_EXISTS, 6);
VALUE(TB_CODE_PERMISSION_DENIED, 7);
VALUE(TB_CODE_RESOURCE_EXHAUSTED, 8);
VALUE(TB_CODE_FAILED_PRECONDITION, 9);
VALUE(TB_CODE_ABORTED, 10);
VALUE(TB_CODE_OUT_OF_RANGE, 11);
VALUE(TB_CODE_UNIMPLEMENTED, 12);
VALUE(TB_CODE_INTERNAL, 13);
VALUE(TB_CODE_UNAVAILABLE, 14);
VALUE(TB_CODE_DATA_LOSS, 15);
VALUE(TB_CODE_UNAUTHENTICATED, 16);

VALUE(TB_KIND_STORAGE, 1);
VALUE(TB_KIND_TENSOR, 2);
VALUE(TB_KIND_FILE, 3);
VALUE(TB_KIND_ALLOCATOR, 4);
VALUE(TB_KIND_RELEASE_QUEUE, 5);
VALUE(TB_KIND_WRITER, 6);
VALUE(TB_KIND_ARENA, 7);
VALUE(TB_KIND_DELEGATE, 8);
VALUE(TB_KIND_FENCE, 9);
VALUE(TB_KIND_SIGNAL, 10);

VALUE(TB_MEMORY_READ_ONLY, 1);
VALUE(TB_MEMORY_ZEROED, 2);
VALUE(TB_MEMORY_KEEP_MODULE, 4);
VALUE(TB_MEMORY_SHARED, 8);
VALUE(TB_TENSOR_VARIABLE, 0x1000);
VALUE(TB_TENSOR_UNKNOWN_RANK, 0x2000);
VALUE(TB_TENSOR_DATALESS, 0x4000);
VALUE(TB_COPY_SATURATE, 0x10000);
VALUE(TB_COPY_TIES_AWAY, 0x20000);
VALUE(TB_SHARED_KEEP_DESCRIPTOR, 0x20000000);

VALUE(TB_FLOAT32, 1);
VALUE(TB_FLOAT64, 2);
VALUE(TB_INT32, 3);
VALUE(TB_UINT8, 4);
VALUE(TB_INT16, 5);
VALUE(TB_INT8, 6);
VALUE(TB_STRING, 7);
VALUE(TB_COMPLEX64, 8);
VALUE(TB_INT64, 9);
VALUE(TB_BOOL, 10);
VALUE(TB_BFLOAT16, 14);
VALUE(TB_UINT16, 17);
VALUE(TB_COMPLEX128, 18);
VALUE(TB_FLOAT16, 19);
VALUE(TB_RESOURCE, 20);
VALUE(TB_VARIANT, 21);
VALUE(TB_UINT32, 22);
VALUE(TB_UINT64, 23);
VALUE(TB_FLOAT8_E5M2, 24);
VALUE(TB_FLOAT8_E4M3FN, 25);
VALUE(TB_FLOAT8_E4M3FNUZ, 26);
VALUE(TB_FLOAT8_E4M3B11FNUZ, 27);
VALUE(TB_FLOAT8_E5M2FNUZ, 28);
VALUE(TB_INT4, 29);
VALUE(TB_UINT4, 30);
VALUE(TB_INT2, 31);
VALUE(TB_UINT2, 32);
VALUE(TB_FLOAT4_E2M1FN, 33);
VALUE(TB_FLOAT8_E4M3, 256);
VALUE(TB_FLOAT8_E3M4, 257);
VALUE(TB_FLOAT8_E8M0FNU, 258);

VALUE(TB_GGML_Q4_0, 514);
VALUE(TB_GGML_Q4_1, 515);
VALUE(TB_GGML_Q5_0, 518);
VALUE(TB_GGML_Q5_1, 519);
VALUE(TB_GGML_Q8_0, 520);
VALUE(TB_GGML_Q8_1, 521);
VALUE(TB_GGML_Q2_K, 522);
VALUE(TB_GGML_Q3_K, 523);
VALUE(TB_GGML_Q4_K, 524);
VALUE(TB_GGML_Q5_K, 525);
VALUE(TB_GGML_Q6_K, 526);
VALUE(TB_GGML_Q8_K, 527);
VALUE(TB_GGML_IQ2_XXS, 528);
VALUE(TB_GGML_IQ2_XS, 529);
VALUE(TB_GGML_IQ3_XXS, 530);
VALUE(TB_GGML_IQ1_S, 531);
VALUE(TB_GGML_IQ4_NL, 532);
VALUE(TB_GGML_IQ3_S, 533);
VALUE(TB_GGML_IQ2_S, 534);
VALUE(TB_GGML_IQ4_XS, 535);
VALUE(TB_GGML_IQ1_M, 541);
VALUE(TB_GGML_TQ1_0, 546);
VALUE(TB_GGML_TQ2_0, 547);
VALUE(TB_GGML_MXFP4, 551);
VALUE(TB_GGML_NVFP4, 552);
VALUE(TB_GGML_Q1_0, 553);
VALUE(TB_GGML_Q2_0, 554);

VALUE(TB_SYSTEM_TENSORFLOW, 1);
VALUE(TB_SYSTEM_TFLITE, 2);
VALUE(TB_SYSTEM_TFLITE_SCHEMA, 3);
VALUE(TB_SYSTEM_ONNX, 4);
VALUE(TB_SYSTEM_DLPACK, 5);
VALUE(TB_SYSTEM_GGML, 6);
VALUE(TB_SYSTEM_ONNXRUNTIME, 7);

VALUE(TB_SPARSE_LEVEL_DENSE, 0);
VALUE(TB_SPARSE_LEVEL_CSR, 1);

VALUE(TB_ALLOCATION_NONE, 0);
VALUE(TB_ALLOCATION_MAPPED, 1);
VALUE(TB_ALLOCATION_ARENA, 2);
VALUE(TB_ALLOCATION_ARENA_PERSISTENT, 3);
VALUE(TB_ALLOCATION_DYNAMIC, 4);
VALUE(TB_ALLOCATION_PERSISTENT_READ_ONLY, 5);
VALUE(TB_ALLOCATION_CUSTOM, 6);
VALUE(TB_ALLOCATION_DEVICE, 8);

VALUE(TB_ARROW_ALLOW_COPY, 0x100000);
VALUE(TB_ARROW_UTF8, 0x200000);

VALUE(TB_ACCESS_READ, 1);
VALUE(TB_ACCESS_WRITE, 2);
VALUE(TB_ACCESS_OVERWRITE, 3);

VALUE(TB_OPEN_IN_MEMORY, 0x100);
VALUE(TB_OPEN_COPY_ON_WRITE, 0x200);
VALUE(TB_OPEN_NO_COPY, 0x400);
VALUE(TB_OPEN_VERIFY, 0x800);

VALUE(TB_UNKNOWN_DIM, -1);
VALUE(TB_UNKNOWN_RANK, -1);

VALUE(TB_VERSION_MAJOR, 1);

VALUE(TB_FORMAT_SAFETENSORS, 1);
VALUE(TB_FORMAT_NPY, 2);
VALUE(TB_FORMAT_NPZ, 3);

VALUE(TB_ARENA_PERSISTENT, 0x10000000);
VALUE(TB_DEVICE_CPU, 1);
VALUE(TB_MAX_RANK, 64);
VALUE(TB_MESSAGE_CAPACITY, 1024);
VALUE(TB_NO_BUFFER_HANDLE, -1);
VALUE(TB_SAVE_COMPRESS, 0x1000000);
