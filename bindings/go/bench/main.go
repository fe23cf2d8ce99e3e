// A getter against the bare call, opening a model against a Go library, and forgotten tensors.
package main

// #include <stdint.h>
// static int64_t bare(uint64_t handle) { return handle; }
import "C"

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/nlpodyssey/safetensors"

	"tensorbuf"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// race prints the median times. Rounds alternate, so that noise falls on both alike.
func race(name string, calls int, ours, theirs func()) {
	var times [2][]float64
	for round := range 202 {
		call, start := []func(){ours, theirs}[round%2], time.Now()
		for range calls {
			call()
		}
		times[round%2] = append(times[round%2], float64(time.Since(start))/float64(calls))
	}
	slices.Sort(times[0])
	slices.Sort(times[1])
	fmt.Printf("Go: %s: %.1f ns against %.1f, %.2f times as long\n", name, times[0][50], times[1][50], times[0][50]/times[1][50])
}

func main() {
	tensor := must(tensorbuf.Zeros(tensorbuf.Float32, 768))
	race("a getter, against a bare cgo call", 20000, func() { tensor.Len() }, func() { C.bare(1) })

	folder := must(os.MkdirTemp("", "bench"))
	defer os.RemoveAll(folder)
	path, name := filepath.Join(folder, "model.safetensors"), "model.layers.150.self_attn.q_proj"
	tensors := map[string]*tensorbuf.Tensor{}
	for layer := range 300 {
		tensors[fmt.Sprintf("model.layers.%d.self_attn.q_proj", layer)] = tensor
	}
	must(0, tensorbuf.Save(path, tensors, nil))
	race("one of a file's 300 tensors, against nlpodyssey/safetensors", 20, func() {
		file := must(tensorbuf.Open(path))
		defer file.Close()
		must(file.Tensor(name)).Close()
	}, func() {
		file := must(os.Open(path))
		defer file.Close()
		bytes := must(syscall.Mmap(int(file.Fd()), 0, int(must(file.Stat()).Size()), syscall.PROT_READ, syscall.MAP_PRIVATE))
		must(safetensors.Deserialize(bytes)).Tensor(name)
		must(0, syscall.Munmap(bytes))
	})

	for range 10000 {
		must(tensorbuf.Zeros(tensorbuf.Uint8, 16<<20))
	}
	fmt.Printf("Go: 10,000 forgotten tensors of 16 MiB: at most %d MiB at once\n", tensorbuf.ReadMemoryStats().PeakAllocatedBytes>>20)
}
