package control

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

const (
	// maxAddress is the longest path that a socket address holds on every Unix.
	maxAddress = 103
	socketMode = 0o600
)

// withAddress calls use with a name for path that fits a socket address.
func withAddress[T any](path string, use func(address string) (T, error)) (none T, err error) {
	if path, err = filepath.Abs(path); err != nil { // A leading @ would name a socket that has no permissions.
		return none, err
	}
	if len(path) <= maxAddress {
		return use(path)
	}
	directory, err := os.Open(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	defer directory.Close()
	address := fmt.Sprintf("/proc/self/fd/%d/%s", directory.Fd(), filepath.Base(path))
	if len(address) > maxAddress {
		return none, fmt.Errorf("the file name of %s is too long for a socket; set socket under [state]", path)
	}
	return use(address)
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	return withAddress(path, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
}

// listen makes a socket that only its owner can use, in place of one that a killed agent left.
func listen(path string) (net.Listener, error) {
	if err := removeStale(path); err != nil {
		return nil, err
	}
	config := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		// Linux gives the file this mode, so that it is never open to others. Elsewhere the Chmod below does it.
		return raw.Control(func(fd uintptr) { _ = syscall.Fchmod(int(fd), socketMode) })
	}}
	listener, err := withAddress(path, func(address string) (net.Listener, error) {
		return config.Listen(context.Background(), "unix", address)
	})
	if err != nil {
		return nil, err
	}
	listener.(*net.UnixListener).SetUnlinkOnClose(false) // Its address may no longer lead to the file.
	owned := socket{Listener: listener, path: path}
	if err := os.Chmod(path, socketMode); err != nil {
		_ = owned.Close()
		return nil, err
	}
	return owned, nil
}

func removeStale(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // Listening says what is wrong, if anything is.
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s exists and is not a socket", path)
	}
	if conn, err := dial(context.Background(), path); err == nil {
		conn.Close()
		return fmt.Errorf("another process is listening on %s", path)
	}
	return os.Remove(path)
}

// socket is a listener that takes its file with it.
type socket struct {
	net.Listener
	path string
}

func (s socket) Close() error {
	_ = os.Remove(s.path)
	return s.Listener.Close()
}
