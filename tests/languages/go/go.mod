module owner

go 1.24

require tensorbuf v0.0.0

replace tensorbuf => ../../../bindings/go
