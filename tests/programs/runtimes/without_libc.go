// Built without cgo, it installs handlers and thread-local storage behind libc's back.
package main

func main() {
	sum := 0
	for step := 0; step < 50000000; step++ {
		sum += step % 7
	}
	println(sum)
}
