package raw

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
*/
import "C"

import (
	"errors"
	"runtime"
	"unsafe"
)

const libraryName = "libtensorbuf.so.1"

func cText(text string) *C.char { return (*C.char)(unsafe.Pointer(&append([]byte(text), 0)[0])) }

func findLoaded() unsafe.Pointer { return C.dlopen(cText(libraryName), C.RTLD_NOW|C.RTLD_NOLOAD) }

func openLibrary(path string) (unsafe.Pointer, error) {
	runtime.LockOSThread() // for dlerror
	defer runtime.UnlockOSThread()
	if library := C.dlopen(cText(path), C.RTLD_NOW); library != nil {
		return library, nil
	}
	return nil, errors.New(C.GoString(C.dlerror()))
}

func findSymbol(library unsafe.Pointer, name string) unsafe.Pointer {
	return C.dlsym(library, cText(name))
}
