// Looks up a text's embeddings, and has ONNX Runtime average them. usage: embed WEIGHTS MODEL
package main

import (
	"encoding/json"
	"fmt"
	"os"

	ort "github.com/yalue/onnxruntime_go"

	"tensorbuf"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func embed(weights, model string) []float32 {
	file := must(tensorbuf.Open(weights))
	defer file.Close()
	table := must(file.Tensor("embeddings.word_embeddings.weight"))
	defer table.Close()
	ids := must(tensorbuf.Wrap([]int{101, 7592, 2088, 102}, 4))
	defer ids.Close()

	// Both libraries use this one slice.
	width := table.Shape()[1]
	values := make([]float32, ids.Len()*width)
	rows := must(tensorbuf.Wrap(values, ids.Len(), width))
	defer rows.Close()
	input := must(ort.NewTensor(ort.NewShape(int64(ids.Len()), int64(width)), values))
	defer input.Destroy()
	must(0, table.TakeInto(rows, ids, 0))

	session := must(ort.NewDynamicAdvancedSession(model, []string{"rows"}, []string{"mean"}, nil))
	defer session.Destroy()
	outputs := []ort.Value{nil}
	must(0, session.Run([]ort.Value{input}, outputs))
	defer outputs[0].Destroy()
	return outputs[0].(*ort.Tensor[float32]).GetData()
}

func main() {
	ort.SetSharedLibraryPath(os.Getenv("ORT_DYLIB_PATH"))
	must(0, ort.InitializeEnvironment())
	fmt.Println(string(must(json.Marshal(embed(os.Args[1], os.Args[2])))))
	fmt.Println(len(tensorbuf.LiveHandles()), "live handles")
}
