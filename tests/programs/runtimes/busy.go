// Leans on Go's own signals: preemption, a nil dereference and a notification, around calls into C.
package main

/*
__attribute__((noinline)) static long in_c(long steps) {
  volatile long sum = 0;
  while (steps-- > 0) sum += steps & 3;
  return sum;
}
*/
import "C"

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

//go:noinline
func inGo(depth int) (sum int) {
	if depth > 0 {
		return inGo(depth-1) + 1
	}
	for step := 0; step < 40000000; step++ {
		sum += step % 7
	}
	return
}

func dereference(pointer *int) (caught bool) {
	defer func() { caught = recover() != nil }()
	return *pointer == 0
}

func main() {
	sums := make(chan int)
	for index := 0; index < 6; index++ {
		go func(depth int) { sums <- inGo(depth) + int(C.in_c(10000000)) }(index * 20)
	}
	total := 0
	for index := 0; index < 6; index++ {
		runtime.GC()
		total += <-sums
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	syscall.Kill(os.Getpid(), syscall.SIGUSR1)
	fmt.Println(total, dereference(nil), <-signals, exec.Command("true").Run())
}
