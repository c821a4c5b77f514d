// Adds to split.go the modes in which Go calls C, and C calls back.
package main

/*
#cgo CFLAGS: -O2 -g
void in_c(long steps);
void calls_back(void);
*/
import "C"

//export calledBack
func calledBack() { descend(40, func() { spin(200000) }) }

//go:noinline
func callC() { C.in_c(1000000) }

//go:noinline
func callAndBeCalled() { C.calls_back() }

func init() {
	modes["c"] = callC
	modes["callback"] = callAndBeCalled
}
