// Allocates in C, from the main goroutine and from another.
package main

// #include <stdlib.h>
// void* open_codec(int size) { return calloc(1, size); }
import "C"

//go:noinline
func loadTable() { C.malloc(4321) }

//go:noinline
func decode(done chan bool) {
	C.open_codec(1234)
	done <- true
}

func main() {
	loadTable()
	done := make(chan bool)
	go decode(done)
	<-done
}
