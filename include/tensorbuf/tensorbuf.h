// The whole C API of tensorbuf.
//
// Arguments go in one order: the object, the other inputs, flags, and last the outputs. A
// `timeout_ns` of 0 does not wait, and a negative one is none. It does not bound a delegate's
// callback, which the call may run itself. Any thread may make any call.
//
// Each function's comment ends with its contract:
// - Ownership: what the call takes from its caller, gives (a handle, which the caller releases, or
//   something to free as stated) or lends. Any other argument is only borrowed for the call.
// - Errors: the codes that it may fail with, or what a getter answers instead.
// - Blocks: whether it may wait for another thread, a device or a disk. Brief locks, page faults
//   and the callbacks that it runs do not count. "For the bytes" is the wait for a storage's
//   pending fences and for its delegate's copy (see tensorbuf/readiness.h).
// - Copies: whether it copies elements, apart from such a delegate's copy. What a call keeps of
//   names, dims and other parameters is always copied.
//
// Whatever it lists, a call that returns a status may give:
// - TB_CODE_INVALID_ARGUMENT for a bad handle, a NULL pointer, an unknown flag or a value that
//   makes no sense;
// - TB_CODE_RESOURCE_EXHAUSTED for a limit, or a lack of memory, descriptors or disk space;
// - if it blocks, what the thread's TB_InterruptCheck returned;
// - if it runs an allocator's or a delegate's callback, what that returned, or TB_CODE_INTERNAL if
//   that broke its contract.
#ifndef TENSORBUF_TENSORBUF_H_
#define TENSORBUF_TENSORBUF_H_

#include "tensorbuf/accounting.h"
#include "tensorbuf/allocator.h"
#include "tensorbuf/arena.h"
#include "tensorbuf/arrow.h"
#include "tensorbuf/batch.h"
#include "tensorbuf/buffer.h"
#include "tensorbuf/convert.h"
#include "tensorbuf/copy.h"
#include "tensorbuf/delegate.h"
#include "tensorbuf/dlpack.h"
#include "tensorbuf/dtype.h"
#include "tensorbuf/fence.h"
#include "tensorbuf/file.h"
#include "tensorbuf/flags.h"
#include "tensorbuf/format.h"
#include "tensorbuf/handle.h"
#include "tensorbuf/inspect.h"
#include "tensorbuf/interrupt.h"
#include "tensorbuf/proto.h"
#include "tensorbuf/quantization.h"
#include "tensorbuf/readiness.h"
#include "tensorbuf/release_queue.h"
#include "tensorbuf/shared.h"
#include "tensorbuf/signature.h"
#include "tensorbuf/sparsity.h"
#include "tensorbuf/status.h"
#include "tensorbuf/storage.h"
#include "tensorbuf/string_tensor.h"
#include "tensorbuf/tensor.h"
#include "tensorbuf/values.h"
#include "tensorbuf/version.h"
#include "tensorbuf/view.h"
#include "tensorbuf/writer.h"

#endif
