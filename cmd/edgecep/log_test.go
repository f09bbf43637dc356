package main

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"edgecep/internal/config"
)

func TestALogThatNobodyReadsDelaysOnceAndCountsWhatItDrops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		log, _ := newAgentLogger(writer, config.Log{})
		began := time.Now()
		log.Info("first")
		for range 100 {
			log.Info("unread")
		}
		if held := time.Since(began); held != logPatience {
			t.Errorf("the log held its caller for %s", held)
		}

		var read strings.Builder
		go func() { _, _ = io.Copy(&read, reader) }()
		synctest.Wait()
		log.Info("last")
		writer.Close()
		synctest.Wait()
		lines := strings.Split(strings.TrimSpace(read.String()), "\n")
		if len(lines) != 3 || !strings.HasSuffix(lines[0], "first") || !strings.HasSuffix(lines[1], "count=100") || !strings.HasSuffix(lines[2], "last") {
			t.Errorf("the log holds %q", lines)
		}
	})
}
