// A dynamic executable whose first thread blocks on a goroutine's stack, which has no guard.
// Nothing but its own calls may write below the stack pointer there. It ends with its input.
package main

// #include <unistd.h>
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

func init() { runtime.LockOSThread() }

//go:noinline
func grow() byte {
	var room [32768]byte
	return room[os.Getpid()%len(room)]
}

func main() {
	var input byte
	C.getpid()
	os.Stdout.WriteString(string(rune('0'+grow())) + "\n")
	below := (*[2048]byte)(unsafe.Add(unsafe.Pointer(&input), -2048-512))
	for i := range below {
		below[i] = 7
	}
	syscall.RawSyscall(syscall.SYS_READ, 0, uintptr(unsafe.Pointer(&input)), 1)
	for i := range below {
		if below[i] != 7 {
			os.Exit(1)
		}
	}
}
