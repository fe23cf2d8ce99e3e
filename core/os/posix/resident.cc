#include "core/os/resident.h"

#include <dlfcn.h>
#ifdef __GLIBC__
#include <link.h>
#endif

namespace tb::os {

bool make_resident() noexcept {
  Dl_info info{};
#ifdef __GLIBC__
  link_map* self = nullptr;
  if (dladdr1(&is_resident, &info, reinterpret_cast<void**>(&self), RTLD_DL_LINKMAP) == 0) {
    return false;
  }
  const bool is_main_program = self->l_name[0] == '\0';
  return is_main_program || dlopen(self->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#else
  return dladdr(&is_resident, &info) != 0 &&
         dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}

}  // namespace tb::os
