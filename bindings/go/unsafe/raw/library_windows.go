package raw

/*
#include <windows.h>
static void *find_loaded(void) { return GetModuleHandleW(L"tensorbuf.dll"); }
// The working folder is not searched.
static void *open_library(void *path) { return LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS); }
static void *find_symbol(void *library, void *name) { return (void *)GetProcAddress(library, name); }
*/
import "C"

import (
	"fmt"
	"syscall"
	"unsafe"
)

const libraryName = "tensorbuf.dll"

func findLoaded() unsafe.Pointer { return C.find_loaded() }

func openLibrary(path string) (unsafe.Pointer, error) {
	text, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	if library := C.open_library(unsafe.Pointer(text)); library != nil {
		return library, nil
	}
	return nil, fmt.Errorf("cannot load %s", path)
}

func findSymbol(library unsafe.Pointer, name string) unsafe.Pointer {
	return C.find_symbol(library, unsafe.Pointer(&append([]byte(name), 0)[0]))
}
