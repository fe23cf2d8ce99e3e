package tensorbuf

import (
	"maps"
	"runtime"
	"slices"
	"unsafe"

	"tensorbuf/unsafe/raw"
)

// A File is the named tensors of a file in any format that the library reads. They outlive it.
type File struct{ owner }

func (*File) kind() int32 { return raw.KIND_FILE }

// OpenOptions tell how to open a file.
type OpenOptions struct {
	// InMemory reads every tensor at once. They are then writable, and safe from changes to the file.
	InMemory bool
	// CopyOnWrite maps the file so that its tensors are writable. The file stays as it is.
	CopyOnWrite bool
	// Alignment is a power of two. A tensor whose address is no multiple of it is copied.
	Alignment uint
}

// Open opens a file, the index of a sharded model, or a model's folder.
func Open(path string) (*File, error) { return OpenWith(path, OpenOptions{}) }

// OpenWith is Open with options.
func OpenWith(path string, options OpenOptions) (*File, error) {
	var s scratch
	defer s.Unpin()
	text := s.text("the path", path)
	if s.err != nil {
		return nil, s.err
	}
	given := raw.OpenOptions{
		StructSize: sizeOf[raw.OpenOptions](),
		Flags:      flag(options.InMemory, raw.OPEN_IN_MEMORY) | flag(options.CopyOnWrite, raw.OPEN_COPY_ON_WRITE),
		Alignment:  options.Alignment,
	}
	return allocate[File](func(out *uint64) int32 { return raw.OpenFileWithOptions(text, &given, out) })
}

// OpenStorage opens a file whose bytes are in memory.
func OpenStorage(storage *Storage) (*File, error) {
	defer runtime.KeepAlive(storage)
	return create[File](func(out *uint64) int32 { return raw.OpenFileFromStorage(storage.Handle(), nil, out) })
}

// Keys gives a different name for each tensor, in the file's order, or nil after Close.
func (f *File) Keys() (keys []string) {
	_ = f.hold(func(handle uint64) error {
		for index := range raw.FileTensorCount(handle) {
			keys = append(keys, goText(raw.FileTensorKey(handle, index)))
		}
		return nil
	})
	return keys
}

// Tensor gives the tensor with this name.
func (f *File) Tensor(name string) (*Tensor, error) {
	defer runtime.KeepAlive(f)
	var s scratch
	defer s.Unpin()
	text := s.text("the name", name)
	if s.err != nil {
		return nil, s.err
	}
	return allocate[Tensor](func(out *uint64) int32 { return raw.FindTensor(f.Handle(), text, out) })
}

// Metadata gives a copy of the metadata. A value that is no string is given as JSON.
func (f *File) Metadata() (map[string]string, error) {
	entries := map[string]string{}
	return entries, f.hold(func(handle uint64) error {
		entry := raw.Metadata{StructSize: sizeOf[raw.Metadata]()}
		for index := range raw.FileMetadataCount(handle) {
			if err := Check(raw.FileMetadataAt(handle, index, &entry)); err != nil {
				return err
			}
			entries[string(unsafe.Slice(entry.Key, entry.KeyLength))] = string(unsafe.Slice(entry.Value, entry.ValueLength))
		}
		return nil
	})
}

// SaveOptions tell how to save. The path's suffix names the format.
type SaveOptions struct {
	// DType is a type for every floating-point or quantized tensor, but for those whose names match
	// a shell pattern of KeepDType. A value that it would spoil is an error, unless Saturate clamps it.
	DType     DType
	KeepDType []string
	Saturate  bool
	// Compress deflates an npz.
	Compress bool
	// MaxShardBytes splits a larger safetensors model into shards.
	MaxShardBytes int64
	// Metadata is none if it is nil, but then a converted file keeps its own.
	Metadata map[string]string
}

func (o *SaveOptions) native(s *scratch) *raw.SaveOptions {
	if o == nil {
		return nil
	}
	var entries []*raw.Metadata
	for _, key := range slices.Sorted(maps.Keys(o.Metadata)) {
		entry := raw.Metadata{StructSize: sizeOf[raw.Metadata](), Key: s.text("Metadata", key), Value: s.text("Metadata", o.Metadata[key])}
		entries = append(entries, pin(s, []raw.Metadata{entry}))
	}
	count, patterns := uint(len(entries)), slices.Clone(o.KeepDType)
	if o.Metadata != nil {
		entries = append(entries, nil) // so that even an empty list has an address
	}
	return pin(s, []raw.SaveOptions{{
		StructSize: sizeOf[raw.SaveOptions](),
		Flags:      flag(o.Saturate, raw.COPY_SATURATE) | flag(o.Compress, raw.SAVE_COMPRESS),
		Dtype:      int32(o.DType),
		KeepDtype:  s.texts("KeepDType", patterns), KeepDtypeCount: uint(len(patterns)),
		Metadata: pin(s, entries), MetadataCount: count,
		MaxShardBytes: o.MaxShardBytes,
	}})
}

// Save saves tensors in the order of their names. If it fails, what was at path stays as it was.
// The options may be nil.
func Save(path string, tensors map[string]*Tensor, options *SaveOptions) error {
	defer runtime.KeepAlive(tensors)
	var s scratch
	defer s.Unpin()
	names := slices.Sorted(maps.Keys(tensors))
	handles := make([]uint64, len(names))
	for index, name := range names {
		handles[index] = tensors[name].Handle()
	}
	text, texts, given := s.text("the path", path), s.texts("a name", names), options.native(&s)
	if s.err != nil {
		return s.err
	}
	return Check(raw.SaveTensors(text, texts, pin(&s, handles), uint(len(handles)), given))
}

// Convert saves the whole file in another format or type, a piece at a time.
func (f *File) Convert(path string, options *SaveOptions) error {
	defer runtime.KeepAlive(f)
	var s scratch
	defer s.Unpin()
	text, given := s.text("the path", path), raw.ConvertOptions{StructSize: sizeOf[raw.ConvertOptions](), Save: options.native(&s)}
	if s.err != nil {
		return s.err
	}
	return Check(raw.ConvertFile(f.Handle(), text, &given))
}
