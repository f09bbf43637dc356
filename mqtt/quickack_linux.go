package mqtt

import "syscall"

// quickAck acknowledges received TCP segments now. A broker that uses Nagle's algorithm holds its next messages
// until then, and Linux would otherwise wait 40 ms. The option does not last, so it follows every read.
func quickAck(fd uintptr) {
	_ = syscall.SetsockoptInt(int(fd), syscall.IPPROTO_TCP, syscall.TCP_QUICKACK, 1) // Failure only costs speed.
}
