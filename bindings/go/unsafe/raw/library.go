// Package raw is the C API of tensorbuf, less the TB_ prefix. The C headers state each function's
// contract. Nothing here is safe: a wrong length or a stale pointer corrupts memory. Pin any Go
// memory that a struct points to, or that the library keeps.
package raw

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
static int32_t version_of(void *library) {
	int32_t (*version)(void) = (int32_t (*)(void))dlsym(library, "TB_Version");
	return version ? version() : 0;
}
*/
import "C"

import (
	"fmt"
	"os"
	"runtime"
	"unsafe"
)

const soname = "libtensorbuf.so.1"

var loadError = load()

// LoadError tells why the library could not be loaded, or is nil. Without the library, each
// function fails as it would for a bad argument.
func LoadError() error { return loadError }

func dlopen(path string, flags C.int) unsafe.Pointer {
	text := C.CString(path)
	defer C.free(unsafe.Pointer(text))
	return C.dlopen(text, C.RTLD_NOW|flags)
}

// load prefers the process's own copy, so that handles pass to its plugins and other languages.
func load() error {
	runtime.LockOSThread() // for dlerror
	defer runtime.UnlockOSThread()
	path := soname
	if folder := os.Getenv("TENSORBUF_LIB_DIR"); folder != "" {
		path = folder + "/" + soname
	}
	library := dlopen(soname, C.RTLD_NOLOAD)
	if library == nil || C.version_of(library) < VERSION {
		library = dlopen(path, 0)
	}
	if library == nil {
		return fmt.Errorf("%s; install the library, or set TENSORBUF_LIB_DIR to its folder", C.GoString(C.dlerror()))
	}
	addresses := make([]unsafe.Pointer, len(functionNames))
	for index, name := range functionNames {
		text := C.CString(name)
		addresses[index] = C.dlsym(library, text)
		C.free(unsafe.Pointer(text))
		if addresses[index] == nil {
			return fmt.Errorf("%s is too old to have %s", path, name)
		}
	}
	for index, address := range addresses {
		setFunction(index, address)
	}
	return nil
}
