//go:build e2e

package test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

// siteOutlivesItsDisk makes the disk fail under a partial match, and mends it. The agent must be running.
func siteOutlivesItsDisk(s *site, fail, mend func(), cause string) {
	s.reading("boiler", 0, 81)
	s.waitSaved()
	fail()
	s.reading("boiler", 1, 82)
	s.reading("boiler", 2, 83)
	s.reading("pump", 0, 81)
	s.reading("pump", 1, 82)
	s.requireAlerts("overheat boiler alert")
	s.agent.WaitStatus("the status to say "+cause, func(s testkit.Status) bool { return strings.Contains(s.State.Problem, cause) })
	s.WaitMessage("edgecep/notices/", "not being saved")

	mend()
	s.agent.WaitStatus("saving to resume", func(s testkit.Status) bool { return s.State.Problem == "" })
	s.agent.Kill()
	s.agent.Target = testkit.Native
	s.agent.Start()
	s.reading("boiler", 3, 70)
	s.reading("pump", 2, 83)
	s.requireAlerts("overheat boiler alert", "overheat boiler resolved", "overheat pump alert")
	if s.status().Noticed("state_damaged") > 0 {
		s.t.Error("the failed writes damaged the file")
	}
}

// limitFiles returns a function that limits the size to which the agent can write any file.
func (s *site) limitFiles(size string) func() {
	return func() {
		limit := exec.Command(testkit.Tool(s.t, "prlimit"), "--pid", strconv.Itoa(s.agent.PID()), "--fsize="+size+":")
		testkit.Must(s.t, limit.Run())
	}
}

func TestAlertsGoOutWhileTheDiskIsFull(t *testing.T) {
	s := siteWith(t, siteOverheat)
	s.agent.StartOnline()
	siteOutlivesItsDisk(s, s.limitFiles("10000"), s.limitFiles("unlimited"), "file too large")
}

func TestStateIsReadFromADiskThatCannotBeWritten(t *testing.T) {
	s := siteWith(t, siteOverheat)
	s.agent.StartOnline()
	siteOutlivesItsDisk(s, func() {
		s.agent.Kill()
		s.agent.Target = testkit.Native.Under("prlimit", "--fsize=0:")
		s.agent.StartOnline()
	}, s.limitFiles("unlimited"), "file too large")
}

func TestAFirstStartOnAFullDisk(t *testing.T) {
	s := siteWith(t, siteOverheat)
	s.agent.Target = testkit.Native.Under("prlimit", "--fsize=0:")
	s.agent.StartOnline()
	siteOutlivesItsDisk(s, func() {}, s.limitFiles("unlimited"), "file too large")
}

func (s *site) stateFile() []byte {
	file, err := os.ReadFile(s.agent.StatePath())
	testkit.Must(s.t, err)
	return file
}

func TestDamagedStateIsSetAsideAndQueuedAlertsStillGoOut(t *testing.T) {
	for name, c := range map[string]struct {
		damage func(file []byte) []byte
		want   []string
	}{
		"flipped": {
			func(file []byte) []byte { return bytes.ReplaceAll(file, []byte("pump"), []byte("qump")) },
			[]string{"overheat boiler alert", "overheat boiler resolved", "overheat fan alert"},
		},
		"first pages zeroed": {
			func(file []byte) []byte { return append(make([]byte, 8192), file[8192:]...) },
			[]string{"overheat boiler alert", "overheat boiler resolved", "overheat fan alert", "overheat pump alert"},
		},
		"emptied": {func([]byte) []byte { return nil }, []string{"overheat fan alert"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := siteWith(t, siteOverheat)
			link := s.startBehindProxy(siteOverheat)
			link.Set(testkit.LoseFromClient)
			for i := range 4 {
				s.reading("boiler", i, 90)
			}
			s.agent.WaitStatus("the alert to be queued", func(s testkit.Status) bool { return s.Queued > 0 })
			s.reading("pump", 0, 81)
			s.reading("pump", 1, 82)
			s.agent.WaitStatus("the pump's readings", func(s testkit.Status) bool { return s.Counters.Readings == 6 })
			s.agent.Stop()
			// Without its session, the broker cannot make good what the file has lost.
			s.restartBroker()
			link.Set(testkit.Healthy)

			testkit.Must(t, os.WriteFile(s.agent.StatePath(), c.damage(s.stateFile()), 0o600))
			s.agent.StartOnline()
			s.WaitMessage("edgecep/notices/", "edgecep.db.damaged-1")
			s.reading("pump", 2, 83)
			s.reading("boiler", 4, 70)
			for i := range 3 {
				s.reading("fan", i, 90)
			}
			s.requireAlerts(c.want...)
		})
	}
}

func TestALockedStateFileIsAnError(t *testing.T) {
	s := siteWith(t, siteOverheat)
	s.agent.StartOnline()
	s.reading("boiler", 0, 81)
	s.reading("boiler", 1, 82)
	if second := s.agent.Command("run"); second.Status != 1 || !strings.Contains(second.Stderr, "another process") {
		t.Errorf("a second agent gave %+v", second)
	}
	s.waitSaved()
	s.agent.Kill()
	s.agent.Start()
	s.reading("boiler", 2, 83)
	s.requireAlerts("overheat boiler alert")
}

func TestANewerStateFileIsAnErrorAndUntouched(t *testing.T) {
	// An empty frame of format 200, made as docs/state.md says.
	newer := append([]byte("\xEC\xE9\xCE\xC8"), make([]byte, 18)...)
	newer = binary.LittleEndian.AppendUint32(newer, crc32.Checksum(newer, crc32.MakeTable(crc32.Castagnoli)))
	s := siteWith(t, siteOverheat)
	testkit.Must(t, os.WriteFile(s.agent.StatePath(), newer, 0o600))
	for _, command := range []string{"run", "status"} {
		if result := s.agent.Command(command); result.Status != 1 || !strings.Contains(result.Stderr, "newer release") {
			t.Errorf("%s gave %+v", command, result)
		}
	}
	if !bytes.Equal(s.stateFile(), newer) {
		t.Error("the file was changed")
	}
}
