package tensorbuf

import (
	"runtime"
	"slices"
	"unsafe"

	"tensorbuf/unsafe/raw"
)

func (t *Tensor) view(call func(handle uint64, out *uint64) int32) (*Tensor, error) {
	defer runtime.KeepAlive(t)
	return create[Tensor](func(out *uint64) int32 { return call(t.Handle(), out) })
}

func (t *Tensor) viewInShape(shape []int, call func(uint64, *int64, int32, *uint64) int32) (*Tensor, error) {
	dims := dimsOf(shape)
	return t.view(func(h uint64, out *uint64) int32 { return call(h, unsafe.SliceData(dims), narrow(len(dims)), out) })
}

// Reshape gives a view in another shape, of which one size may be -1. It fails rather than copy.
func (t *Tensor) Reshape(shape ...int) (*Tensor, error) { return t.viewInShape(shape, raw.Reshape) }

// Broadcast gives a read-only view that repeats the tensor to fill a shape, by NumPy's rule.
func (t *Tensor) Broadcast(shape ...int) (*Tensor, error) { return t.viewInShape(shape, raw.Broadcast) }

// Transpose gives a view with the axes in this order, or reversed if none is given.
func (t *Tensor) Transpose(axes ...int) (*Tensor, error) {
	var order []int32
	for _, axis := range axes {
		order = append(order, narrow(axis))
	}
	return t.view(func(h uint64, out *uint64) int32 {
		return raw.Transpose(h, unsafe.SliceData(order), narrow(len(order)), out)
	})
}

// Slice gives a view of count positions along an axis, step apart. Nothing is clamped.
func (t *Tensor) Slice(axis, start, count, step int) (*Tensor, error) {
	return t.view(func(h uint64, out *uint64) int32 {
		return raw.Slice(h, narrow(axis), int64(start), int64(count), int64(step), out)
	})
}

// Index gives a view of one position along an axis, without that axis.
func (t *Tensor) Index(axis, index int) (*Tensor, error) {
	return t.view(func(h uint64, out *uint64) int32 { return raw.Index(h, narrow(axis), int64(index), out) })
}

// Bitcast gives a view of the same bits as another type. The last axis grows or shrinks to match.
func (t *Tensor) Bitcast(dtype DType) (*Tensor, error) {
	return t.view(func(h uint64, out *uint64) int32 { return raw.Bitcast(h, int32(dtype), out) })
}

// RawView gives a view of what is stored: a quantized tensor's integers, or a sparse one's values.
func (t *Tensor) RawView() (*Tensor, error) { return t.view(raw.RawView) }

// ReadOnly gives a view through which nothing can be written.
func (t *Tensor) ReadOnly() (*Tensor, error) { return t.view(raw.RetainReadOnly) }

// WithName gives the same tensor under another name.
func (t *Tensor) WithName(name string) (*Tensor, error) {
	var s scratch
	defer s.Unpin()
	text := s.text("the name", name)
	if s.err != nil {
		return nil, s.err
	}
	return t.view(func(h uint64, out *uint64) int32 { return raw.Rename(h, text, out) })
}

// A Quantization is what a tensor's integers stand for: scale * (integer - zero point).
type Quantization struct {
	Scales     []float32 // one, or one for each position along Axis, or one for each block
	ZeroPoints []int64   // as many, or none for zeros
	Axis       int
	BlockSize  int // how many neighbours along Axis share them, or 0 unless it is blockwise
}

// WithQuantization gives a view of the same integers under these parameters. To quantize values,
// copy them to one.
func (t *Tensor) WithQuantization(q Quantization) (*Tensor, error) {
	if len(q.ZeroPoints) != 0 && len(q.ZeroPoints) != len(q.Scales) {
		return nil, invalid("ZeroPoints and Scales differ in length")
	}
	var s scratch
	defer s.Unpin()
	given := raw.Quantization{
		StructSize: sizeOf[raw.Quantization](),
		Scales:     pin(&s, q.Scales), ZeroPoints: pin(&s, q.ZeroPoints), Count: uint(len(q.Scales)),
		Axis: narrow(q.Axis), BlockSize: int64(q.BlockSize),
	}
	return t.view(func(h uint64, out *uint64) int32 { return raw.WithQuantization(h, &given, out) })
}

// Quantization gives a copy of the parameters, or nil if the tensor has none.
func (t *Tensor) Quantization() *Quantization {
	return fromDescription(t, func(spec *raw.TensorSpec) *Quantization {
		q := spec.Quantization
		if q == nil {
			return nil
		}
		scales, zeroPoints := unsafe.Slice(q.Scales, q.Count), unsafe.Slice(q.ZeroPoints, q.Count)
		return &Quantization{slices.Clone(scales), slices.Clone(zeroPoints), int(q.Axis), int(q.BlockSize)}
	})
}
