//go:build e2e && linux

package test

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"edgecep/internal/testkit"
)

// siteOnSmallDisk keeps the state on a file system of its own. Mounting needs a right that containers often lack.
func siteOnSmallDisk(t *testing.T) (s *site, disk string) {
	disk = t.TempDir()
	testkit.Must(t, syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { testkit.Must(t, syscall.Unmount(disk, 0)) })
	s = siteWith(t, siteOverheat+fmt.Sprintf("[state]\npath = %q\nsocket = \"socket\"\n", filepath.Join(disk, "edgecep.db")))
	s.agent.StartOnline()
	return s, disk
}

func TestAFileSystemThatFills(t *testing.T) {
	s, disk := siteOnSmallDisk(t)
	filler := filepath.Join(disk, "filler")
	siteOutlivesItsDisk(s,
		func() { _ = os.WriteFile(filler, make([]byte, 1<<20), 0o600) },
		func() { testkit.Must(t, os.Remove(filler)) },
		"no space left")
}

func TestAFileSystemThatComesBackReadOnly(t *testing.T) {
	s, disk := siteOnSmallDisk(t)
	remount := func(flags uintptr) { testkit.Must(t, syscall.Mount("", disk, "", syscall.MS_REMOUNT|flags, "")) }
	siteOutlivesItsDisk(s, func() {
		s.agent.Kill()
		remount(syscall.MS_RDONLY)
		s.agent.StartOnline()
	}, func() { remount(0) }, "read-only file system")
}
