module example

go 1.24

require (
	github.com/yalue/onnxruntime_go v1.27.0
	tensorbuf v0.0.0
)

replace tensorbuf => ../
