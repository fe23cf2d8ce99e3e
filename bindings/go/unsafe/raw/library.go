// Package raw is the C API of tensorbuf, less the TB_ prefix. The C headers state each function's
// contract. Nothing here is safe: a wrong length or a stale pointer corrupts memory. Pin any Go
// memory that a struct points to, or that the library keeps.
package raw

/*
#include <stdint.h>
static int32_t call_version(void *version) { return version ? ((int32_t (*)(void))version)() : 0; }
*/
import "C"

import (
	"fmt"
	"os"
	"path/filepath"
	"unsafe"
)

var loadError = load()

// LoadError tells why the library could not be loaded, or is nil. Without the library, each
// function fails as it would for a bad argument.
func LoadError() error { return loadError }

// load prefers the process's own copy, so that handles pass to its plugins and other languages.
func load() (err error) {
	path := libraryName
	if folder := os.Getenv("TENSORBUF_LIB_DIR"); folder != "" {
		if path, err = filepath.Abs(filepath.Join(folder, libraryName)); err != nil {
			return err
		}
	}
	library := findLoaded()
	if library == nil || C.call_version(findSymbol(library, "TB_Version")) < VERSION {
		if library, err = openLibrary(path); err != nil {
			return fmt.Errorf("%w; install the library, or set TENSORBUF_LIB_DIR to its folder", err)
		}
	}
	addresses := make([]unsafe.Pointer, len(functionNames))
	for index, name := range functionNames {
		addresses[index] = findSymbol(library, name)
		if addresses[index] == nil {
			return fmt.Errorf("%s is too old to have %s", path, name)
		}
	}
	for index, address := range addresses {
		setFunction(index, address)
	}
	return nil
}
