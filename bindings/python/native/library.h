// The copy of libtensorbuf that this process uses, chosen when the extension is imported.
#ifndef TENSORBUF_PYTHON_LIBRARY_H_
#define TENSORBUF_PYTHON_LIBRARY_H_

#include <string>

#include "function_table.h"

namespace tensorbuf::python {

extern Library tb;

// Fills `tb` from the copy that the process has loaded, if it is new enough, or else from the
// package's own. Returns that copy's path.
std::string ChooseLibrary();

}  // namespace tensorbuf::python

#endif
