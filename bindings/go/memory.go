package tensorbuf

import "tensorbuf/unsafe/raw"

// MemoryStats is what is live in the process, in any language. Bytes are counted once, however
// many views they have.
type MemoryStats struct {
	LiveHandles, LiveStorages          int64
	AllocatedBytes, PeakAllocatedBytes int64
	WrappedBytes, MappedBytes          int64
}

// ReadMemoryStats is exact while no other thread is in the library.
func ReadMemoryStats() MemoryStats {
	s := raw.MemoryStats{StructSize: sizeOf[raw.MemoryStats]()}
	raw.GetMemoryStats(&s)
	return MemoryStats{s.LiveHandles, s.LiveStorages, s.AllocatedBytes, s.PeakAllocatedBytes, s.WrappedBytes, s.MappedBytes}
}

// LiveHandles gives a line about each live handle, for finding leaks.
func LiveHandles() []string {
	var handles []uint64
	count := uint(1)
	for count > uint(len(handles)) {
		handles = make([]uint64, count)
		raw.ListLiveHandles(&handles[0], count, &count)
	}
	var lines []string
	for _, handle := range handles[:count] {
		if text, isLive := describe(handle); isLive {
			lines = append(lines, text)
		}
	}
	return lines
}

func describe(handle uint64) (text string, isLive bool) {
	var bytes [raw.MESSAGE_CAPACITY]byte
	isLive = raw.Describe(handle, &bytes[0], uint(len(bytes))) >= 0
	return goText(&bytes[0]), isLive
}
