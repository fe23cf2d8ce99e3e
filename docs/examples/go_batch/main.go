// Batch normalizes eight images into one tensor, on which ONNX Runtime runs a model with no further
// copy: batch LIBONNXRUNTIME MODEL. The model averages each quadrant of each channel.
package main

import (
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"log"
	"math"
	"os"

	ort "github.com/yalue/onnxruntime_go"
)

const count, side = 8, 224

var (
	means      = [3]float32{0.485, 0.456, 0.406}
	deviations = [3]float32{0.229, 0.224, 0.225}
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// shade differs for every image, channel and quadrant, so that a mix-up changes the result.
func shade(index, channel, quadrant int) uint8 { return uint8(30*index + 10*channel + 2*quadrant) }

func paint(index int) *image.RGBA {
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	for q := 0; q < 4; q++ {
		area := image.Rect(0, 0, side/2, side/2).Add(image.Pt(q%2, q/2).Mul(side / 2))
		fill := color.RGBA{shade(index, 0, q), shade(index, 1, q), shade(index, 2, q), 255}
		draw.Draw(picture, area, image.NewUniform(fill), image.Point{}, draw.Src)
	}
	return picture
}

// run lends the values to ONNX Runtime, and returns the model's output.
func run(model string, values []float32) []float32 {
	input, err := ort.NewTensor(ort.NewShape(count, 3, side, side), values)
	must(err)
	defer input.Destroy()
	result := make([]float32, count*3*4)
	output, err := ort.NewTensor(ort.NewShape(count, 3, 2, 2), result)
	must(err)
	defer output.Destroy()
	session, err := ort.NewAdvancedSession(model, []string{"images"}, []string{"means"},
		[]ort.Value{input}, []ort.Value{output}, nil)
	must(err)
	defer session.Destroy()
	must(session.Run())
	return result
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: batch LIBONNXRUNTIME MODEL")
	}
	ort.SetSharedLibraryPath(os.Args[1])
	must(ort.InitializeEnvironment())
	defer ort.DestroyEnvironment()
	must(ort.DisableTelemetry())

	var scales, biases [3]float32
	for c := range scales {
		scales[c], biases[c] = 1/(255*deviations[c]), -means[c]/deviations[c]
	}
	images := newBatch(count, side, side)
	defer images.release()
	for index := 0; index < count; index++ {
		images.set(index, paint(index), scales, biases)
	}

	for i, got := range run(os.Args[2], images.values()) {
		index, c, quadrant := i/12, i/4%3, i%4
		want := (float32(shade(index, c, quadrant))/255 - means[c]) / deviations[c]
		if !(math.Abs(float64(got-want)) < 0.005) {
			log.Fatalf("image %d, channel %d, quadrant %d: %g, not %g", index, c, quadrant, got, want)
		}
	}
	fmt.Println("ONNX Runtime saw all", count, "images, normalized")
}
