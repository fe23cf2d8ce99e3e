package tensorbuf;

/**
 * The numbers of the C headers, less their {@code TB_} prefix, that no public enum holds. Each
 * nested class has a struct's size and offsets; SIZE_FIELD is the offset of a field named size.
 * AbiTest compiles all of them against the headers.
 */
final class Abi {
  static final int CODE_CANCELLED = 1;
  static final int CODE_UNKNOWN = 2;
  static final int CODE_INVALID_ARGUMENT = 3;
  static final int CODE_DEADLINE_EXCEEDED = 4;
  static final int CODE_NOT_FOUND = 5;
  static final int CODE_ALREADY_EXISTS = 6;
  static final int CODE_PERMISSION_DENIED = 7;
  static final int CODE_RESOURCE_EXHAUSTED = 8;
  static final int CODE_OUT_OF_RANGE = 11;
  static final int CODE_UNIMPLEMENTED = 12;
  static final int CODE_UNAVAILABLE = 14;
  static final int CODE_DATA_LOSS = 15;
  static final int MESSAGE_CAPACITY = 1024;

  static final int KIND_STORAGE = 1;
  static final int KIND_TENSOR = 2;
  static final int KIND_FILE = 3;
  static final int KIND_ALLOCATOR = 4;
  static final int KIND_RELEASE_QUEUE = 5;
  static final int KIND_WRITER = 6;
  static final int KIND_ARENA = 7;
  static final int KIND_DELEGATE = 8;
  static final int KIND_FENCE = 9;
  static final int KIND_SIGNAL = 10;

  static final int MEMORY_READ_ONLY = 1;
  static final int MEMORY_ZEROED = 2;
  static final int MEMORY_SHARED = 8;
  static final int TENSOR_VARIABLE = 0x1000;
  static final int TENSOR_UNKNOWN_RANK = 0x2000;
  static final int TENSOR_DATALESS = 0x4000;
  static final int ARENA_PERSISTENT = 0x10000000;
  static final int SHARED_KEEP_DESCRIPTOR = 0x20000000;

  static final int SPARSE_LEVEL_CSR = 1;
  static final int NO_BUFFER_HANDLE = -1;
  static final int UNKNOWN_RANK = -1;

  private Abi() {}

  static final class AllocatorSpec {
    static final int SIZE = 48;
    static final int NAME = 8;
    static final int ALLOCATE = 16;
    static final int DEALLOCATE = 24;
    static final int DESTROY = 32;
    static final int ARG = 40;
  }

  static final class ArenaRequest {
    static final int SIZE = 40;
    static final int SIZE_FIELD = 0;
    static final int ALIGNMENT = 8;
    static final int FIRST_USE = 16;
    static final int LAST_USE = 24;
    static final int FLAGS = 32;
  }

  static final class Buffer {
    static final int SIZE = 24;
    static final int DATA = 0;
    static final int LENGTH = 8;
    static final int DATA_DEALLOCATOR = 16;
  }

  static final class CopyOptions {
    static final int SIZE = 64;
    static final int FLAGS = 8;
    static final int MAX_THREADS = 12;
    static final int SCALES = 16;
    static final int BIASES = 24;
    static final int COUNT = 32;
    static final int AXIS = 40;
  }

  static final class DelegateCopy {
    static final int SIZE = 48;
    static final int BUFFER_HANDLE = 8;
    static final int HOST = 16;
    static final int SIZE_FIELD = 24;
    static final int STORAGE = 32;
    static final int PENDING = 40;
  }

  static final class DelegateSpec {
    static final int SIZE = 64;
    static final int NAME = 8;
    static final int ALLOCATE = 16;
    static final int COPY_FROM = 24;
    static final int COPY_TO = 32;
    static final int FREE_BUFFER = 40;
    static final int DESTROY = 48;
    static final int ARG = 56;
  }

  static final class MemoryStats {
    static final int SIZE = 56;
    static final int LIVE_HANDLES = 8;
    static final int LIVE_STORAGES = 16;
    static final int ALLOCATED_BYTES = 24;
    static final int PEAK_ALLOCATED_BYTES = 32;
    static final int WRAPPED_BYTES = 40;
    static final int MAPPED_BYTES = 48;
  }

  static final class Metadata {
    static final int SIZE = 48;
    static final int KEY = 8;
    static final int KEY_LENGTH = 16;
    static final int VALUE = 24;
    static final int VALUE_LENGTH = 32;
    static final int IS_JSON = 40;
  }

  static final class OpenOptions {
    static final int SIZE = 48;
    static final int FLAGS = 8;
    static final int UNTYPED_DTYPE = 12;
    static final int MAX_HEADER_BYTES = 16;
    static final int MAX_NESTING = 24;
    static final int MAX_TENSOR_COUNT = 32;
    static final int MAX_INFLATED_BYTES = 40;
  }

  static final class Quantization {
    static final int SIZE = 48;
    static final int SCALES = 8;
    static final int ZERO_POINTS = 16;
    static final int COUNT = 24;
    static final int BLOCK_SIZE = 32;
    static final int AXIS = 40;
  }

  static final class SparseLevel {
    static final int SIZE = 40;
    static final int FORMAT = 0;
    static final int DENSE_SIZE = 4;
    static final int SEGMENTS = 8;
    static final int SEGMENT_COUNT = 16;
    static final int INDICES = 24;
    static final int INDEX_COUNT = 32;
  }

  static final class Sparsity {
    static final int SIZE = 40;
    static final int LEVEL_COUNT = 8;
    static final int BLOCK_MAP_COUNT = 12;
    static final int TRAVERSAL_ORDER = 16;
    static final int BLOCK_MAP = 24;
    static final int LEVELS = 32;
  }

  static final class StorageInfo {
    static final int SIZE = 56;
    static final int ROOT_OFFSET = 8;
    static final int ALLOCATED_BYTES = 16;
    static final int ALLOCATOR_NAME = 24;
    static final int ALLOCATION_TYPE = 32;
    static final int OWNS_MEMORY = 36;
    static final int DEVICE_TYPE = 40;
    static final int DEVICE_ID = 44;
    static final int FLAGS = 48;
  }

  static final class TensorSpec {
    static final int SIZE = 160;
    static final int DTYPE = 8;
    static final int RANK = 12;
    static final int DIMS = 16;
    static final int STRIDES = 24;
    static final int NAME = 32;
    static final int BYTE_OFFSET = 40;
    static final int ALLOCATOR = 48;
    static final int ALIGNMENT = 56;
    static final int FLAGS = 64;
    static final int IS_CONTIGUOUS = 68;
    static final int DATA = 72;
    static final int ELEMENT_COUNT = 80;
    static final int BYTE_SIZE = 88;
    static final int DEVICE_TYPE = 96;
    static final int DEVICE_ID = 100;
    static final int ALLOCATION_TYPE = 104;
    static final int SIGNATURE = 112;
    static final int QUANTIZATION = 120;
    static final int SPARSITY = 144;
    static final int STRING_CAPACITY = 152;
  }
}
