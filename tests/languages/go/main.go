// Go's share of the tensor.
package main

// #include <stdint.h>
import "C"

import "tensorbuf"

var kept *tensorbuf.Tensor

// share keeps another owner's tensor, and lends its own handle.
//
//export share
func share(handle C.uint64_t) C.uint64_t {
	kept, _ = tensorbuf.Retain[tensorbuf.Tensor](uint64(handle))
	return C.uint64_t(kept.Handle())
}

// finish reads the value, and lets go.
//
//export finish
func finish() C.int32_t {
	defer kept.Close()
	values, _ := tensorbuf.Values[int32](kept)
	return C.int32_t(values[0])
}

func main() {}
