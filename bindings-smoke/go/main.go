// Smoke uses tensorbuf through purego, with no cgo: smoke LIBRARY FILE.
package main

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"log"
	"os"
	"runtime"
	"strings"
	"time"
	"unsafe"
)

func expect(condition bool, what string) {
	if !condition {
		log.Panic("expected ", what)
	}
}

func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func expectFileValues(data []byte) {
	var values [4]float32
	must(binary.Read(bytes.NewReader(data), binary.NativeEndian, &values))
	expect(values == [4]float32{7, 8, 9, 10}, "7, 8, 9, 10")
}

func openTensor(path string) handle {
	var file, found handle
	must(tb.OpenFile(path, 0, &file).err())
	defer tb.Release(file)
	must(tb.FindTensor(file, "w", &found).err())
	return found
}

func collectUntilLive(handles int64) {
	for tries := 0; tb.LiveHandleCount() != handles; tries++ {
		expect(tries < 1000, fmt.Sprint("the collector to leave ", handles, " live handles"))
		runtime.GC()
		time.Sleep(10 * time.Millisecond)
	}
}

func makeAndFreeABuffer() {
	made := tb.NewBufferFromString([]byte("a\x00b"), 3)
	expect(unsafe.String(made.data, made.length) == "a\x00b", "the buffer's three bytes")
	tb.DeleteBuffer(made)
}

func lendMemory() {
	var l lender
	must(tb.NewReleaseQueue(&l.queue).err())
	defer tb.Release(l.queue)
	returned := func(timeout time.Duration) int {
		count, err := l.drain(timeout)
		must(err)
		return count
	}

	memory := make([]byte, 16)
	first, err := l.lend(memory)
	must(err)
	var second handle
	must(tb.Retain(first, &second).err())
	must(tb.Release(first).err())
	expect(tb.StorageData(second) == &memory[0], "no copy")
	expect(returned(0) == 0, "the loan to last while it has an owner")
	go tb.Release(second)
	expect(returned(time.Minute) == 1 && returned(0) == 0, "the memory back once")
}

func readAFile(path string) {
	must(newTensor(openTensor(path)).view(func(data []byte) {
		expectFileValues(data)
		stats := memoryStats{structSize: unsafe.Sizeof(memoryStats{})}
		must(tb.GetMemoryStats(&stats).err())
		expect(stats.mappedBytes > 0 && stats.allocatedBytes == 0, "a mapping and no copy")
	}))
	collectUntilLive(0) // The tensor was left to the collector.
}

func releaseTwice(path string) {
	h := openTensor(path)
	must(tb.Release(h).err())
	s := tb.Release(h)
	expect(tb.GetCode(s) == codeInvalidArgument, "an invalid argument")
	expect(strings.Contains(s.Error(), "released"), "the reason")
}

// The file is unmapped with its last handle, so a view that held none would fault here.
func collectDuringAView(path string) {
	must(newTensor(openTensor(path)).view(func(data []byte) {
		collectUntilLive(1) // The tensor has been finalized; the view's handle is left.
		expectFileValues(data)
	}))
}

func collectDuringACall(path string) {
	data := make([]byte, 16)
	must(newTensor(openTensor(path)).use(func(h handle) status {
		newTensor(openTensor(path)) // Forgotten: once this one is released, finalizers have run.
		collectUntilLive(1)
		return tb.TensorRead(h, data, uintptr(len(data)))
	}))
	expectFileValues(data)
}

func main() {
	expect(len(os.Args) == 3, "two arguments: LIBRARY FILE")
	must(load(os.Args[1]))
	makeAndFreeABuffer()
	lendMemory()
	readAFile(os.Args[2])
	releaseTwice(os.Args[2])
	collectDuringAView(os.Args[2])
	collectDuringACall(os.Args[2])
	collectUntilLive(0)
	fmt.Println("Go: ok")
}
