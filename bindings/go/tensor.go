package tensorbuf

import (
	"runtime"
	"unsafe"

	"tensorbuf/unsafe/raw"
)

// A Tensor is elements of one type, in a shape. Its description never changes. Each view or copy
// is a new Tensor, and a view keeps the bytes alive. Once it is closed, it describes nothing.
type Tensor struct{ owner }

func (*Tensor) kind() int32 { return raw.KIND_TENSOR }

// Zeros gives a new tensor, aligned to 64 bytes.
func Zeros(dtype DType, shape ...int) (*Tensor, error) {
	return fromSpec(raw.TensorSpec{Dtype: int32(dtype), Flags: raw.MEMORY_ZEROED}, dimsOf(shape), 0)
}

func fromSpec(spec raw.TensorSpec, dims []int64, storage uint64) (*Tensor, error) {
	var s scratch
	defer s.Unpin()
	spec.StructSize, spec.Dims, spec.Rank = sizeOf[raw.TensorSpec](), pin(&s, dims), narrow(len(dims))
	return allocate[Tensor](func(out *uint64) int32 { return raw.NewTensorFromSpec(&spec, storage, out) })
}

// Wrap gives a tensor over a slice, with no copy, so each sees the other's writes. The slice has a
// value for each element, and is pinned until the last owner lets go.
func Wrap[T Number](values []T, shape ...int) (*Tensor, error) {
	dims := dimsOf(shape)
	if !fills(len(values), dims) {
		return nil, invalid("%d values do not fill the shape %v", len(values), shape)
	}
	storage, err := WrapStorage(values)
	if err != nil {
		return nil, err
	}
	defer storage.Close()
	return fromSpec(raw.TensorSpec{Dtype: int32(DTypeOf[T]())}, dims, storage.Handle())
}

// Values gives a copy of the values in row-major order, dequantized and converted to T.
func Values[T Element](t *Tensor) ([]T, error) {
	defer runtime.KeepAlive(t)
	count, dtype := max(t.Len(), 0), DTypeOf[T]()
	if err := checkRoom(dtype, count); err != nil {
		return nil, err
	}
	values := make([]T, count)
	to := unsafe.Pointer(unsafe.SliceData(values))
	if err := Check(raw.TensorReadValues(t.Handle(), int32(dtype), to, uint(count)*sizeOf[T]())); err != nil {
		return nil, err
	}
	return values, nil
}

// checkRoom asks the library for as much memory first: Go ends the process when it has none, and a
// small broadcast tensor can have any number of elements.
func checkRoom(dtype DType, counts ...int) error {
	if counts[0] < 1<<24 {
		return nil
	}
	var trial uint64
	defer func() { raw.Release(trial) }()
	return Check(raw.AllocateTensor(int32(dtype), &dimsOf(counts)[0], narrow(len(counts)), &trial))
}

// UnsafeValues gives the tensor's own memory, which must be contiguous, aligned and of type T. The
// slice is valid only until t is closed or collected, and must not be written if t is read-only.
func UnsafeValues[T Element](t *Tensor) ([]T, error) {
	defer runtime.KeepAlive(t)
	if t.Len() == 0 { // Its address may be the end of a slice, which the collector refuses.
		return nil, nil
	}
	var data unsafe.Pointer
	access := int32(raw.ACCESS_WRITE)
	if t.IsReadOnly() {
		access = raw.ACCESS_READ
	}
	if err := Check(raw.TensorBorrowValues(t.Handle(), int32(DTypeOf[T]()), access, &data)); err != nil {
		return nil, err
	}
	return unsafe.Slice((*T)(data), max(t.Len(), 0)), nil
}

// fromDescription gives what read finds in the tensor's spec, or a zero value after Close.
func fromDescription[T any](t *Tensor, read func(spec *raw.TensorSpec) T) (found T) {
	_ = t.hold(func(handle uint64) error {
		spec := raw.TensorSpec{StructSize: sizeOf[raw.TensorSpec]()}
		if raw.GetTensorSpec(handle, &spec) == 0 {
			found = read(&spec)
		}
		return nil
	})
	return found
}

// DType is the type of the elements.
func (t *Tensor) DType() DType {
	dtype := raw.TensorType(t.Handle())
	runtime.KeepAlive(t)
	return DType(dtype)
}

// Len is the number of elements, or -1 after Close.
func (t *Tensor) Len() int {
	count := raw.TensorElementCount(t.Handle())
	runtime.KeepAlive(t)
	return int(count)
}

// Shape is the size of each axis.
func (t *Tensor) Shape() []int {
	return fromDescription(t, func(spec *raw.TensorSpec) []int { return intsOf(spec.Dims, spec.Rank) })
}

// Strides is the step along each axis, in elements.
func (t *Tensor) Strides() []int {
	return fromDescription(t, func(spec *raw.TensorSpec) []int { return intsOf(spec.Strides, spec.Rank) })
}

// Name is the name, or "".
func (t *Tensor) Name() string {
	return fromDescription(t, func(spec *raw.TensorSpec) string { return goText(spec.Name) })
}

// IsContiguous tells whether the elements are row-major with no gaps.
func (t *Tensor) IsContiguous() bool {
	return fromDescription(t, func(spec *raw.TensorSpec) bool { return spec.IsContiguous == 1 })
}

// IsReadOnly tells whether writing is refused, as it is to a mapped file's tensors.
func (t *Tensor) IsReadOnly() bool {
	return fromDescription(t, func(spec *raw.TensorSpec) bool { return spec.Flags&raw.MEMORY_READ_ONLY != 0 })
}

// ByteOffset is where the first element is in the storage.
func (t *Tensor) ByteOffset() int {
	return fromDescription(t, func(spec *raw.TensorSpec) int { return int(spec.ByteOffset) })
}

// Storage gives the bytes that the tensor lies in.
func (t *Tensor) Storage() (*Storage, error) {
	defer runtime.KeepAlive(t)
	return create[Storage](func(out *uint64) int32 { return raw.TensorStorage(t.Handle(), out) })
}

// ToDLPack gives a DLManagedTensorVersioned, which shares the bytes until its deleter is called.
func (t *Tensor) ToDLPack() (managed unsafe.Pointer, err error) {
	defer runtime.KeepAlive(t)
	err = Check(raw.ToDLPack(t.Handle(), &managed))
	return managed, err
}

// UnsafeFromDLPack takes over a DLManagedTensorVersioned. After an error it is still the caller's.
func UnsafeFromDLPack(managed unsafe.Pointer) (*Tensor, error) {
	return create[Tensor](func(out *uint64) int32 { return raw.FromDLPack(managed, out) })
}
