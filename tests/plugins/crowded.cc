// A process whose modules have used up the loader's static thread-local storage: crowded FOLDER.
// The folder has hog_N.so for each power of two N, which takes that many bytes of it.
#include <cstring>
#include <string>
#include <thread>

#include "support.h"
#include "tensorbuf/tensorbuf.h"

namespace {

// Each size that still fits is taken, from the largest down, so less than the smallest is left.
void use_up_the_reserve(const std::string& folder) {
  const auto try_load = [&](const std::string& name) {
    if (dlopen((folder + "/hog_" + name + ".so").c_str(), RTLD_NOW)) return true;
    CHECK(std::strstr(dlerror(), "static TLS"));
    return false;
  };
  CHECK(!try_load("65536"));
  for (int bytes = 32768; bytes >= 1; bytes /= 2) try_load(std::to_string(bytes));
  CHECK(!try_load("last"));
}

// An error takes an exception inside, and so the C++ runtime's own state for the thread.
void make_and_fail(void* library) {
  const int64_t count = 3;
  TB_Tensor tensor = 0;
  CHECK(IN(library, TB_AllocateTensor)(TB_FLOAT32, &count, 1, &tensor) == 0);
  CHECK(IN(library, TB_Release)(tensor) == 0);
  CHECK(IN(library, TB_GetCode)(IN(library, TB_Release)(tensor)) == TB_CODE_INVALID_ARGUMENT);
}

}  // namespace

int main(int argc, char** argv) {
  CHECK(argc == 2);
  use_up_the_reserve(argv[1]);
  void* library = load("libtensorbuf.so.1");
  make_and_fail(library);
  std::thread(make_and_fail, library).join();
}
