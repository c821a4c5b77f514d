// A library for a C program. It takes a fault and is preempted, on small stacks with live data.
package main

import "C"
import "runtime"

func dereference(pointer *int) (caught bool) {
	defer func() { caught = recover() != nil }()
	return *pointer == 0
}

//go:noinline
func churn(sums chan int) {
	sum := 0
	for step := 0; step < 30000000; step++ {
		sum += step % 7
	}
	sums <- sum
}

//export inGo
func inGo() C.long {
	sums := make(chan int)
	for index := 0; index < 4; index++ {
		go churn(sums)
	}
	runtime.GC()
	total := <-sums + <-sums + <-sums + <-sums
	if !dereference(nil) {
		return 0
	}
	return C.long(total)
}

func main() {}
