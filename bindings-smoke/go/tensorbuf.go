package main

import (
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"
)

const (
	codeInvalidArgument = 3
	messageCapacity     = 1024
)

// A handle is an integer, so the collector never takes it for a pointer.
type handle uint64

type status int32

type buffer struct {
	data            *byte
	length          uintptr
	dataDeallocator uintptr
}

type memoryStats struct {
	structSize                         uintptr
	liveHandles, liveStorages          int64
	allocatedBytes, peakAllocatedBytes int64
	wrappedBytes, mappedBytes          int64
}

var tb struct {
	GetCode                func(status) int32
	Message                func(s status, out *byte, capacity uintptr) string
	NewBufferFromString    func(data []byte, length uintptr) *buffer
	DeleteBuffer           func(*buffer)
	Retain                 func(h handle, out *handle) status
	Release                func(handle) status
	NewReleaseQueue        func(out *handle) status
	NewQueuedStorage       func(data []byte, size uintptr, queue handle, token uint64, flags uint32, out *handle) status
	DrainReleaseQueue      func(queue handle, timeoutNs int64, tokens []uint64, capacity uintptr, count *uintptr) status
	StorageData            func(handle) *byte
	OpenFile               func(path string, flags uint32, out *handle) status
	FindTensor             func(file handle, name string, out *handle) status
	TensorByteSize         func(handle) int64
	TensorRead             func(tensor handle, to []byte, length uintptr) status
	TensorWaitForReadReady func(tensor handle, timeoutNs int64, data **byte) status
	GetMemoryStats         func(*memoryStats) status
	LiveHandleCount        func() int64
}

// load fills each field of tb with the library's function of that name.
func load(path string) error {
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return err
	}
	functions := reflect.ValueOf(&tb).Elem()
	for i, field := range reflect.VisibleFields(functions.Type()) {
		purego.RegisterLibFunc(functions.Field(i).Addr().Interface(), library, "TB_"+field.Name)
	}
	return nil
}

// Error needs no runtime.LockOSThread: the status carries its message to any thread.
func (s status) Error() string {
	text := make([]byte, messageCapacity)
	defer runtime.KeepAlive(text)
	return tb.Message(s, &text[0], messageCapacity)
}

func (s status) err() error {
	if s == 0 {
		return nil
	}
	return s
}

// A tensor owns a handle, which the collector releases.
type tensor struct{ handle handle }

func newTensor(h handle) *tensor {
	t := &tensor{h}
	runtime.SetFinalizer(t, func(t *tensor) { tb.Release(t.handle) })
	return t
}

// use is the only way to the handle. Without KeepAlive, t could be finalized as soon as its field
// has been read, and the call would be refused.
func (t *tensor) use(call func(handle) status) error {
	defer runtime.KeepAlive(t)
	return call(t.handle).err()
}

// view shows the bytes, with no copy, until read returns. A slice of foreign memory keeps no Go
// object alive, so the view holds a handle of its own.
func (t *tensor) view(read func([]byte)) error {
	var own handle
	if err := t.use(func(h handle) status { return tb.Retain(h, &own) }); err != nil {
		return err
	}
	defer tb.Release(own)
	var data *byte
	if err := tb.TensorWaitForReadReady(own, -1, &data).err(); err != nil {
		return err
	}
	read(unsafe.Slice(data, tb.TensorByteSize(own)))
	return nil
}

// A lender keeps Go memory pinned until its token comes back through a release queue.
type lender struct {
	queue     handle
	loans     sync.Map // token -> *runtime.Pinner
	lastToken atomic.Uint64
}

func (l *lender) lend(memory []byte) (handle, error) {
	pinner := new(runtime.Pinner)
	pinner.Pin(unsafe.SliceData(memory))
	token := l.lastToken.Add(1)
	var storage handle
	if s := tb.NewQueuedStorage(memory, uintptr(len(memory)), l.queue, token, 0, &storage); s != 0 {
		pinner.Unpin() // A call that fails takes nothing.
		return 0, s
	}
	l.loans.Store(token, pinner)
	return storage, nil
}

// drain waits up to timeout for loans to end, unpins them and counts them. A binding would call it
// in a loop on a goroutine, and stop that by releasing the queue.
func (l *lender) drain(timeout time.Duration) (int, error) {
	tokens := make([]uint64, 64)
	var count uintptr
	s := tb.DrainReleaseQueue(l.queue, timeout.Nanoseconds(), tokens, uintptr(len(tokens)), &count)
	for _, token := range tokens[:count] {
		pinner, _ := l.loans.LoadAndDelete(token)
		pinner.(*runtime.Pinner).Unpin()
	}
	return int(count), s.err()
}
