//go:build !linux

package mqtt

// quickAck does nothing: only Linux has the option.
func quickAck(uintptr) {}
