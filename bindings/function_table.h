// How the Python extension and the Node addon call the library. loader.h fills the table.
#pragma once

#include "functions.h"
#include "tensorbuf/tensorbuf.h"

namespace tensorbuf {

// `tb.Release` is TB_Release, and so on. Linking to the library instead would bind a module to
// any copy that is already loaded, even one that is too old.
struct Library {
#define TENSORBUF_DECLARE(name) decltype(&TB_##name) name;  // NOLINT(bugprone-macro-parentheses)
  TENSORBUF_FUNCTIONS(TENSORBUF_DECLARE)
#undef TENSORBUF_DECLARE
};

}  // namespace tensorbuf
