// dlopen and its kin, on Windows too.
#ifndef EXAMPLES_MODULES_H_
#define EXAMPLES_MODULES_H_

#ifdef _WIN32
#include <windows.h>
#define dlopen(path, flags) ((void*)LoadLibraryA(path))
#define dlsym(module, name) ((void*)GetProcAddress(module, name))
#define dlclose(module) (FreeLibrary(module) ? 0 : -1)
#define dlerror() "cannot load a module, or find a name in it"
#else
#include <dlfcn.h>
#endif

#endif
