package tensorbuf

import (
	"unsafe"

	"tensorbuf/unsafe/raw"
)

// FromStrings gives a tensor with a copy of a string of any bytes for each element.
func FromStrings(strings []string, shape ...int) (*Tensor, error) {
	dims := dimsOf(shape)
	if !fills(len(strings), dims) {
		return nil, invalid("%d strings do not fill the shape %v", len(strings), shape)
	}
	var s scratch
	defer s.Unpin()
	starts, lengths := make([]*byte, len(strings)), make([]uint, len(strings))
	for index, text := range strings {
		starts[index], lengths[index] = pin(&s, append([]byte(text), 0)), uint(len(text))
	}
	return allocate[Tensor](func(out *uint64) int32 {
		return raw.NewStringTensor(pin(&s, dims), narrow(len(dims)), pin(&s, starts), pin(&s, lengths), out)
	})
}

// Strings gives a copy of a string tensor's values, in row-major order.
func (t *Tensor) Strings() ([]string, error) {
	var strings []string
	err := t.hold(func(handle uint64) error {
		count := raw.TensorElementCount(handle)
		if err := checkRoom(Int64, int(count), 2); err != nil {
			return err
		}
		var data *byte
		var length uint
		for index := range count {
			if err := Check(raw.TensorStringAt(handle, index, &data, &length)); err != nil {
				return err
			}
			strings = append(strings, string(unsafe.Slice(data, length)))
		}
		return nil
	})
	return strings, err
}
