// Spends its time in two functions, in shares that it measures itself, and in each of the places
// where Go's runtime leaves a goroutine's stack. Usage: split MODE MILLISECONDS [PPROF-FILE]
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"syscall"
	"time"
	"unsafe"
)

var sink uint64
var kept [][]*int
var modes = map[string]func(){}

func threadTime() time.Duration {
	const threadClock = 3
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

func mix(value uint64) uint64 {
	return (value ^ value>>29) * 0x9e3779b97f4a7c15 // the line of mix
}

func mixTwice(value uint64) uint64 { return mix(mix(value) + 1) }

//go:noinline
func spin(steps uint64) {
	value := sink
	for ; steps > 0; steps-- {
		value = mixTwice(value + steps) // the line of spin
	}
	sink = value
}

type grid struct{ spent time.Duration }

//go:noinline
func (g *grid) heavy(steps uint64) {
	start := threadTime()
	spin(3 * steps)
	g.spent += threadTime() - start
}

var lightSpent time.Duration

//go:noinline
func light(steps uint64) {
	start := threadTime()
	spin(steps)
	lightSpent += threadTime() - start
}

//go:noinline
func descend(depth int, work func()) byte {
	var room [512]byte
	room[depth%len(room)] = 1
	if depth == 0 {
		work()
		return 0
	}
	return descend(depth-1, work) + room[sink%512]
}

//go:noinline
func readClock() {
	for count := 0; count < 10000; count++ {
		sink += uint64(time.Now().Nanosecond())
	}
}

//go:noinline
func allocate() {
	for count := 0; count < 2000; count++ {
		kept = append(kept, []*int{new(int), new(int), new(int)})
	}
	if len(kept) > 100000 {
		kept = nil
		runtime.GC()
	}
}

//go:noinline
func fault(pointer *int) {
	defer func() {
		recover()
		spin(100000)
	}()
	sink += uint64(*pointer) // the line of the fault
}

//go:noinline
func grow(done chan byte) { done <- descend(400, func() {}) }

//go:noinline
func nap() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 20000000}, nil)
	spin(200000)
}

//go:noinline
func run(work func(), length time.Duration, done chan bool) {
	runtime.LockOSThread()
	for start := cpuTime(); cpuTime()-start < length; {
		work()
	}
	done <- true
}

func cpuTime() time.Duration {
	var used syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

func main() {
	var g grid
	modes["split"] = func() {
		steps := 50000 + sink%100000
		g.heavy(steps)
		light(steps)
	}
	modes["deep"] = func() { descend(110, func() { spin(3000000) }) }
	modes["clock"] = readClock
	modes["collect"] = allocate
	modes["panic"] = func() { fault(nil) }
	modes["grow"] = func() {
		done := make(chan byte)
		go grow(done)
		<-done
	}
	modes["nap"] = nap
	milliseconds, _ := strconv.Atoi(os.Args[2])
	if len(os.Args) > 3 {
		file, _ := os.Create(os.Args[3])
		pprof.StartCPUProfile(file)
		defer pprof.StopCPUProfile()
	}
	done := make(chan bool)
	go run(modes[os.Args[1]], time.Duration(milliseconds)*time.Millisecond, done)
	<-done
	fmt.Println(g.spent.Nanoseconds(), lightSpent.Nanoseconds())
}
