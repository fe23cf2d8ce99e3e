#include "library.h"

#include "loader.h"

namespace tensorbuf::python {

Library tb;

std::string ChooseLibrary() {
  void* library = loader::open_library(loader::module_that_holds(&tb).parent_path() / "lib");
#define TENSORBUF_RESOLVE(name) loader::resolve(library, "TB_" #name, tb.name);
  TENSORBUF_FUNCTIONS(TENSORBUF_RESOLVE)
#undef TENSORBUF_RESOLVE
  return loader::module_that_holds(reinterpret_cast<const void*>(tb.Version)).string();
}

}  // namespace tensorbuf::python
