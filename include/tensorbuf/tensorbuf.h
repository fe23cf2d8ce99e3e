// The whole C API of tensorbuf.
#ifndef TENSORBUF_TENSORBUF_H_
#define TENSORBUF_TENSORBUF_H_

#include "tensorbuf/accounting.h"
#include "tensorbuf/allocator.h"
#include "tensorbuf/arena.h"
#include "tensorbuf/arrow.h"
#include "tensorbuf/buffer.h"
#include "tensorbuf/copy.h"
#include "tensorbuf/delegate.h"
#include "tensorbuf/dlpack.h"
#include "tensorbuf/dtype.h"
#include "tensorbuf/fence.h"
#include "tensorbuf/file.h"
#include "tensorbuf/flags.h"
#include "tensorbuf/handle.h"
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
#include "tensorbuf/version.h"
#include "tensorbuf/view.h"
#include "tensorbuf/writer.h"

#endif
