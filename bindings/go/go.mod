module tensorbuf

go 1.24
