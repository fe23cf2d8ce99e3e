package main

// #cgo LDFLAGS: -ltensorbuf
// #include <tensorbuf/tensorbuf.h>
import "C"

import (
	"image"
	"log"
	"runtime"
	"unsafe"
)

func check(status C.TB_Status) {
	if status != 0 {
		var message [C.TB_MESSAGE_CAPACITY]C.char
		log.Fatal(C.GoString(C.TB_Message(status, &message[0], C.TB_MESSAGE_CAPACITY)))
	}
}

// A batch is a float32 NCHW tensor.
type batch struct{ tensor C.TB_Tensor }

func newBatch(count, height, width int) batch {
	var b batch
	dims := []C.int64_t{C.int64_t(count), 3, C.int64_t(height), C.int64_t(width)}
	check(C.TB_AllocateTensor(C.TB_FLOAT32, &dims[0], 4, &b.tensor))
	return b
}

func (b batch) release() { check(C.TB_Release(b.tensor)) }

// values is the tensor's own memory, valid until release.
func (b batch) values() []float32 {
	var data unsafe.Pointer
	check(C.TB_TensorWaitForWriteReady(b.tensor, -1, &data))
	return unsafe.Slice((*float32)(data), C.TB_TensorElementCount(b.tensor))
}

// set writes pixel * scale + bias for each channel. One pass drops alpha, turns HWC into CHW,
// converts and normalizes.
func (b batch) set(index int, picture *image.RGBA, scales, biases [3]float32) {
	dims := [3]C.int64_t{3, C.int64_t(picture.Rect.Dy()), C.int64_t(picture.Rect.Dx())}
	strides := [3]C.int64_t{1, C.int64_t(picture.Stride), 4}

	// C may keep a Go pointer, or find one in a struct, only while it is pinned.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	for _, pointer := range []any{&picture.Pix[0], &dims, &strides, &scales, &biases} {
		pinner.Pin(pointer)
	}

	var pixels C.TB_Storage
	check(C.TB_NewStorage(unsafe.Pointer(&picture.Pix[0]), C.size_t(len(picture.Pix)), nil, nil,
		C.TB_MEMORY_READ_ONLY, &pixels))
	defer C.TB_Release(pixels)

	var from, to C.TB_Tensor
	check(C.TB_NewTensorFromSpec(&C.TB_TensorSpec{
		struct_size: C.sizeof_TB_TensorSpec,
		dtype:       C.TB_UINT8,
		rank:        3,
		dims:        &dims[0],
		strides:     &strides[0],
	}, pixels, &from))
	defer C.TB_Release(from)
	check(C.TB_Index(b.tensor, 0, C.int64_t(index), &to))
	defer C.TB_Release(to)

	check(C.TB_CopyTensorWithOptions(to, from, &C.TB_CopyOptions{
		struct_size: C.sizeof_TB_CopyOptions,
		scales:      (*C.float)(&scales[0]),
		biases:      (*C.float)(&biases[0]),
		count:       3,
		axis:        0,
	}))
}
