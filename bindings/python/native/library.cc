#include "library.h"

#include "loader.h"

namespace tensorbuf::python {

Library tb;

std::string ChooseLibrary() {
  tb = loader::load(loader::module_that_holds(&tb).parent_path() / "lib");
  return loader::module_that_holds(reinterpret_cast<const void*>(tb.Version)).string();
}

}  // namespace tensorbuf::python
