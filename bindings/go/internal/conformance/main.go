// The package's runner. tests/conformance/cases.py describes the commands.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	tb "tensorbuf"
)

var held = map[string]io.Closer{}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func items[T int | int64 | float32 | float64](word string) (list []T) {
	for item := range strings.SplitSeq(word, ",") {
		if item != "-" {
			list = append(list, T(must(strconv.ParseFloat(item, 64))))
		}
	}
	return list
}

func listed[T any](list []T) string {
	if len(list) == 0 {
		return "-"
	}
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(list), "[]"), " ", ",")
}

func tensor(name string) *tb.Tensor {
	found, _ := held[name].(*tb.Tensor)
	return found
}

// create gives nil if the command makes no object.
func create(w []string) (io.Closer, error) {
	number := func(at int) int { return items[int](w[at])[0] }
	dtype := func(at int) tb.DType { return must(tb.ParseDType(w[at])) }
	switch w[0] {
	case "new":
		return tb.Wrap(items[float64](w[3]), items[int](w[2])...)
	case "zeros":
		return tb.Zeros(dtype(2), items[int](w[3])...)
	case "strings":
		return tb.FromStrings(strings.Split(w[2], ","), strings.Count(w[2], ",")+1)
	case "cast":
		return tensor(w[2]).Cast(dtype(3), []tb.CastOption{tb.Saturate}[:number(4)]...)
	case "reshape":
		return tensor(w[2]).Reshape(items[int](w[3])...)
	case "broadcast":
		return tensor(w[2]).Broadcast(items[int](w[3])...)
	case "transpose":
		return tensor(w[2]).Transpose(items[int](w[3])...)
	case "slice":
		return tensor(w[2]).Slice(number(3), number(4), number(5), number(6))
	case "index":
		return tensor(w[2]).Index(number(3), number(4))
	case "bitcast":
		return tensor(w[2]).Bitcast(dtype(3))
	case "raw":
		return tensor(w[2]).RawView()
	case "take":
		return tensor(w[2]).Take(tensor(w[3]), number(4))
	case "stack", "concatenate":
		batch := tb.Batch{Stack: w[0] == "stack", Axis: number(3), Padding: tensor(w[4])}
		for name := range strings.SplitSeq(w[2], ",") {
			batch.Tensors = append(batch.Tensors, tensor(name))
		}
		return batch.Build()
	case "quantize":
		return tensor(w[2]).WithQuantization(tb.Quantization{Scales: items[float32](w[3]), ZeroPoints: items[int64](w[4]), Axis: number(5)})
	case "open":
		return tb.Open(w[2])
	case "get":
		return held[w[2]].(*tb.File).Tensor(w[3])
	case "storage":
		return tensor(w[2]).Storage()
	case "buffer":
		return must(held[w[2]].(*tb.Storage).Buffer()).MoveToStorage()
	case "over":
		return held[w[2]].(*tb.Storage).Tensor(number(5), dtype(3), items[int](w[4])...)
	case "dlpack":
		return tb.UnsafeFromDLPack(must(tensor(w[2]).ToDLPack()))
	case "retain":
		return tb.Retain[tb.Tensor](tensor(w[2]).Handle())
	case "fence":
		signal, fence, err := tb.NewFence()
		held[w[2]] = signal
		return fence, err
	}
	return nil, nil
}

func ask(w []string) (any, error) {
	t := tensor(w[1])
	switch w[0] {
	case "describe":
		access := map[bool]string{true: "read-only", false: "writable"}[t.IsReadOnly()]
		return fmt.Sprintf("%v %s %s %s", t.DType(), listed(t.Shape()), listed(t.Strides()), access), nil
	case "values":
		return listed(must(tb.Values[float64](t))), nil
	case "texts":
		return listed(must(t.Strings())), nil
	case "scales":
		return listed(t.Quantization().Scales), nil
	case "bytes":
		return listed(must(held[w[1]].(*tb.Storage).Bytes())), nil
	case "copy":
		return "", t.CopyFrom(tensor(w[2]))
	case "keys":
		return listed(held[w[1]].(*tb.File).Keys()), nil
	case "metadata":
		return must(held[w[1]].(*tb.File).Metadata())[w[2]], nil
	case "save":
		options := tb.SaveOptions{DType: must(tb.ParseDType(w[4])), Metadata: map[string]string{w[5]: w[6]}}
		return "", tb.Save(w[1], map[string]*tb.Tensor{w[2]: tensor(w[3])}, &options)
	case "succeed":
		return "", held[w[1]].(*tb.Signal).Finish(nil)
	case "fail":
		return "", held[w[1]].(*tb.Signal).Finish(errors.New(w[2]))
	case "done":
		select {
		case <-held[w[1]].(*tb.Fence).Done():
			return 1, nil
		default:
			return 0, nil
		}
	case "wait":
		return "", held[w[1]].(*tb.Fence).Wait(context.Background())
	case "close":
		return "", held[w[1]].Close()
	case "drop":
		if delete(held, w[1]); w[1] == "*" {
			clear(held)
		}
		return "", nil
	case "collect":
		for round := 0; round == 0 || (round < 500 && len(tb.LiveHandles()) > items[int](w[1])[0]); round++ {
			runtime.GC()
			time.Sleep(5 * time.Millisecond)
		}
		return len(tb.LiveHandles()), nil
	}
	return storm(t, items[int](w[2])[0]), nil
}

func storm(table *tb.Tensor, count int) int32 {
	var lost atomic.Int32
	var group sync.WaitGroup
	for thread := range 64 {
		group.Add(1)
		go func() {
			defer group.Done()
			for index := 1000 + thread*count; index < 1000+(thread+1)*count; index++ {
				_, err := table.Take(must(tb.Wrap([]int{index})), 0)
				if !strings.Contains(err.Error(), fmt.Sprintf(" is %d,", index)) {
					lost.Add(1)
				}
			}
		}()
	}
	group.Wait()
	return lost.Load()
}

func run(words []string) (answer string) {
	defer func() {
		if failure := recover(); failure != nil {
			answer = fmt.Sprintf("error %d %v", failure.(*tb.Error).Code, failure)
		}
	}()
	if made := must(create(words)); made != nil {
		held[words[1]] = made
		return "ok"
	}
	return fmt.Sprint("ok ", must(ask(words)))
}

func main() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(run(strings.Fields(lines.Text())))
	}
}
