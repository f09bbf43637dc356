package agent

import (
	"net"
	"os"
	"strconv"
	"time"
)

// supervisor speaks systemd's notification protocol. Without NOTIFY_SOCKET it does nothing.
type supervisor struct {
	socket string
	// watchdog yields when the loop should show that it still turns. It is nil if nobody asked.
	watchdog <-chan time.Time
}

func newSupervisor() supervisor {
	s := supervisor{socket: os.Getenv("NOTIFY_SOCKET")}
	limit, _ := strconv.ParseInt(os.Getenv("WATCHDOG_USEC"), 10, 64)
	if pid := os.Getenv("WATCHDOG_PID"); s.socket != "" && (pid == "" || pid == strconv.Itoa(os.Getpid())) {
		s.watchdog = time.Tick(time.Duration(limit) * time.Microsecond / 3)
	}
	return s
}

// tell ignores failure: a supervisor that does not hear from us takes its own measures.
func (s supervisor) tell(news string) {
	if s.socket == "" {
		return
	}
	socket, err := net.Dial("unixgram", s.socket)
	if err != nil {
		return
	}
	defer socket.Close()
	_ = socket.SetWriteDeadline(time.Now().Add(time.Second))
	_, _ = socket.Write([]byte(news))
}
