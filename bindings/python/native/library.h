// The copy of libtensorbuf that this process uses, chosen when the extension is imported.
#ifndef TENSORBUF_PYTHON_LIBRARY_H_
#define TENSORBUF_PYTHON_LIBRARY_H_

#include <string>

#include "functions.h"
#include "tensorbuf/tensorbuf.h"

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
std::string ChooseLibrary();

}  // namespace tensorbuf::python

#endif
