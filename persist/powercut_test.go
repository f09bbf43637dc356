package persist

import (
	"bytes"
	"os"
	"testing"
)

func TestAPowerCutLeavesTheOldStateOrTheNew(t *testing.T) {
	t.Parallel()
	r, old, next, cuts := seeded(6), state{}, state{}, 0
	c := newCutter(t, 6, func(file []byte) {
		if cuts++; !oneOf(afterCut(t, file), old, next) {
			t.Fatalf("cut %d left neither the last commit nor the one being written", cuts)
		}
	})
	s := c.open()
	for i := range 80 {
		changes := randomChanges(r, 1+r.IntN(20), 300)
		if i == 70 || i == 71 {
			// These take several transactions each, and the next commit is a checkpoint.
			changes = randomChanges(r, 100, 20<<10)
		}
		next = old.with(changes)
		switch i {
		case 10, 75:
			must(t, s.Replace(next.records()))
		case 20:
			must(t, s.Close())
			s = c.open()
			fallthrough
		default:
			must(t, s.Commit(changes.records()))
		}
		old = next
		c.cut()
	}
	t.Logf("%d cuts", cuts)
}

func TestWhatAKilledProcessLeftIsSyncedBeforeItIsRead(t *testing.T) {
	want, opened := state{"da": "1"}, false
	c := newCutter(t, 7, func(file []byte) {
		if opened && !oneOf(afterCut(t, file), want) {
			t.Fatal("a power cut took records that had been loaded")
		}
	})
	writeState(t, c.path, want)
	requireState(t, c.open(), want)
	opened = true
	c.cut()
}

func TestAPowerCutDuringSalvageLosesNothingMore(t *testing.T) {
	h := makeHistory(t, 7)
	damaged, want := flipText(t, h.file, "alert 5."), h.live.with(state{"q/5": deleted})
	c := newCutter(t, 8, func(file []byte) {
		if found, _ := believed(t, bytes.NewReader(file), len(file)); !oneOf(found, want) {
			t.Fatal("sound records were lost")
		}
	})
	must(t, os.WriteFile(c.path, damaged, 0o600))
	c.named = []uint64{c.inode(c.path)}
	c.synced[c.named[0]] = damaged
	c.open()
	c.cut()
}

func TestADraftLeftByACrashIsWrittenOver(t *testing.T) {
	path, want := newPath(t), state{"da": "1"}
	must(t, os.WriteFile(path+draftSuffix, makeHistory(t, 7).file[:30000], 0o600))
	s := mustOpen(t, path)
	must(t, s.Commit(want.records()))
	requireSaved(t, s, want)
}
