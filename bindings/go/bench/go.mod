module bench

go 1.24

require (
	github.com/nlpodyssey/safetensors v0.0.0-20250209183917-bfb01cc25f7c
	tensorbuf v0.0.0
)

replace tensorbuf => ../
