package tensorbuf

import (
	"runtime"
	"unsafe"

	"tensorbuf/unsafe/raw"
)

// Copy gives a contiguous, writable copy, which keeps any quantization.
func (t *Tensor) Copy() (*Tensor, error) { return t.Cast(0) }

// Cast gives such a copy with the values converted, and dequantized if the type differs.
func (t *Tensor) Cast(dtype DType, options ...CastOption) (*Tensor, error) {
	defer runtime.KeepAlive(t)
	return allocate[Tensor](func(out *uint64) int32 {
		return raw.CloneTensor(t.Handle(), int32(dtype), flagsOf(options), out)
	})
}

// CopyFrom sets the elements from a tensor of any type, which is broadcast to this shape.
func (t *Tensor) CopyFrom(source *Tensor, options ...CastOption) error {
	defer runtime.KeepAlive([]*Tensor{t, source})
	return Check(raw.CopyTensor(t.Handle(), source.Handle(), flagsOf(options)|raw.COPY_BROADCAST))
}

// Take gives a copy of the slices at indices along an axis, as NumPy's take does. It has this
// tensor's type, or float32 if that is quantized.
func (t *Tensor) Take(indices *Tensor, axis int) (*Tensor, error) { return t.TakeAs(indices, axis, 0) }

// TakeAs is Take with the values converted.
func (t *Tensor) TakeAs(indices *Tensor, axis int, dtype DType, options ...CastOption) (*Tensor, error) {
	defer runtime.KeepAlive([]*Tensor{t, indices})
	return allocate[Tensor](func(out *uint64) int32 {
		return raw.Take(t.Handle(), narrow(axis), indices.Handle(), int32(dtype), flagsOf(options), out)
	})
}

// TakeInto is Take over the elements of target.
func (t *Tensor) TakeInto(target, indices *Tensor, axis int, options ...CastOption) error {
	defer runtime.KeepAlive([]*Tensor{t, target, indices})
	return Check(raw.TakeInto(target.Handle(), t.Handle(), narrow(axis), indices.Handle(), flagsOf(options)))
}

// A Batch is tensors that are to be joined.
type Batch struct {
	Tensors []*Tensor
	Axis    int
	// Stack joins them along a new axis, and not along one that they have.
	Stack bool
	// Padding is one element, which follows a tensor that is shorter than the longest along
	// another axis. Without it, they must be equally long.
	Padding *Tensor
}

// Build gives a new tensor of the tensors' type, or of float32 if they are quantized.
func (b Batch) Build() (*Tensor, error) { return b.BuildAs(0) }

// BuildAs is Build with the values converted.
func (b Batch) BuildAs(dtype DType, options ...CastOption) (*Tensor, error) {
	defer runtime.KeepAlive(b)
	list, count, padding, flags := b.arguments(options)
	return allocate[Tensor](func(out *uint64) int32 {
		return raw.Concatenate(list, count, narrow(b.Axis), padding, int32(dtype), flags, out)
	})
}

// BuildInto overwrites target. With padding, that may be longer along the other axes.
func (b Batch) BuildInto(target *Tensor, options ...CastOption) error {
	defer runtime.KeepAlive([]any{b, target})
	list, count, padding, flags := b.arguments(options)
	return Check(raw.ConcatenateInto(target.Handle(), list, count, narrow(b.Axis), padding, flags))
}

func (b Batch) arguments(options []CastOption) (list *uint64, count uint, padding uint64, flags uint32) {
	handles := make([]uint64, 0, len(b.Tensors))
	for _, tensor := range b.Tensors {
		handles = append(handles, tensor.Handle())
	}
	if b.Padding != nil {
		// A closed one must be refused, and 0 would mean none.
		padding = max(b.Padding.Handle(), 1)
	}
	return unsafe.SliceData(handles), uint(len(handles)), padding, flagsOf(options) | flag(b.Stack, raw.CONCATENATE_STACK)
}
