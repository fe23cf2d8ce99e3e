// The main job through cgo and the static library: FROM's tensor "w" is saved in TO, transposed
// and as float16.
package main

// #cgo pkg-config: --static tensorbuf
// #cgo LDFLAGS: -Wl,--as-needed -l:libtensorbuf.a
// #include <tensorbuf/tensorbuf.h>
import "C"

import (
	"log"
	"os"
)

func check(status C.TB_Status) {
	if status != 0 {
		var message [C.TB_MESSAGE_CAPACITY]C.char
		log.Fatal(C.GoString(C.TB_Message(status, &message[0], C.TB_MESSAGE_CAPACITY)))
	}
}

func main() {
	var file, weights, transposed, half, named C.TB_Handle
	name := C.CString("w")
	check(C.TB_OpenFile(C.CString(os.Args[1]), 0, &file))
	check(C.TB_FindTensor(file, name, &weights))
	check(C.TB_Transpose(weights, nil, 0, &transposed))
	check(C.TB_CloneTensor(transposed, C.TB_FLOAT16, 0, &half))
	check(C.TB_Rename(half, name, &named))
	check(C.TB_SaveFile(C.CString(os.Args[2]), &named, 1, 0))
}
