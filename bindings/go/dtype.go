package tensorbuf

import (
	"fmt"
	"reflect"

	"tensorbuf/unsafe/raw"
)

// A DType is the type of a tensor's elements.
type DType int32

// String is NumPy's name for it, such as "float32".
func (d DType) String() string {
	if name := raw.TypeName(int32(d)); name != nil {
		return goText(name)
	}
	return fmt.Sprintf("DType(%d)", int32(d))
}

// ParseDType is the reverse of [DType.String].
func ParseDType(name string) (DType, error) {
	var s scratch
	defer s.Unpin()
	if number := raw.TypeFromName(s.text("the name", name)); number > 0 && s.err == nil {
		return DType(number), nil
	}
	if raw.LoadError() != nil {
		return 0, Check(raw.CODE_UNAVAILABLE)
	}
	return 0, invalid("%q is no element type", name)
}

// A Number is an [Element] of which any bytes are a value.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 |
		~float32 | ~float64 | ~complex64 | ~complex128
}

// An Element is a Go type that a tensor's values can be read as.
type Element interface{ Number | ~bool }

var dtypes = [...]DType{
	reflect.Bool: Bool, reflect.Float32: Float32, reflect.Float64: Float64,
	reflect.Int: Int64, reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Uint: Uint64, reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Complex64: Complex64, reflect.Complex128: Complex128,
}

// DTypeOf is the tensor's type for a Go type.
func DTypeOf[T Element]() DType { return dtypes[reflect.TypeFor[T]().Kind()] }

// A CastOption changes how values are converted. By default, that is as NumPy does.
type CastOption uint32

const (
	// Saturate turns a value beyond the target's range into its nearest finite value.
	Saturate CastOption = raw.COPY_SATURATE
	// TiesAway makes quantizing round ties away from zero, as TensorFlow Lite does.
	TiesAway CastOption = raw.COPY_TIES_AWAY
)

func flagsOf(options []CastOption) (flags uint32) {
	for _, option := range options {
		flags |= uint32(option)
	}
	return flags
}
