package persist

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// history is a file with a checkpoint and a journal, and the records that it should give.
type history struct {
	file []byte
	live state
	// queued has every write-once record that was ever saved.
	queued state
}

func makeHistory(t testing.TB, commits int) history {
	r, s := seeded(3), mustOpen(t, newPath(t))
	h := history{live: state{"ai": "client"}.with(randomChanges(r, 100, 100)), queued: state{"ai": "client"}}
	must(t, s.Replace(h.live.records()))
	for i := range commits {
		changes, key := randomChanges(r, 1+r.IntN(r.IntN(60)+1), 200), fmt.Sprint("q/", i)
		changes[key] = fmt.Sprintf("alert %d.", i)
		h.queued[key] = changes[key]
		if i%2 == 1 {
			changes[fmt.Sprint("q/", i-1)] = deleted
		}
		must(t, s.Commit(changes.records()))
		h.live = h.live.with(changes)
	}
	h.file = readFile(t, s.path)
	return h
}

func believed(t testing.TB, source io.ReaderAt, size int) (found state, cause string) {
	t.Helper()
	c, err := readContents(source, int64(size))
	must(t, err)
	return collect(t, func(yield func(key, value []byte) bool) {
		_, err := c.each(0, math.MaxUint16, yield)
		must(t, err)
	}), c.cause
}

// judge requires that a damaged copy gives nothing wrong or stale, and loses nothing silently. It returns what it gives.
func (h history) judge(t testing.TB, what string, damaged []byte) state {
	t.Helper()
	found, cause := believed(t, bytes.NewReader(damaged), len(damaged))
	for key, value := range found {
		if h.live[key] != value && h.queued[key] != value {
			t.Fatalf("%s: %s is %.30q, but should be %.30q", what, key, value, h.live[key])
		}
	}
	if cause == "" && !maps.Equal(found, h.live) {
		t.Fatalf("%s: %d records of %d, and no damage reported", what, len(found), len(h.live))
	}
	return found
}

func zeroed(file []byte, from, n int) []byte {
	file = slices.Clone(file)
	clear(file[from:min(len(file), from+n)])
	return file
}

func flipText(t testing.TB, file []byte, text string) []byte {
	t.Helper()
	at := bytes.Index(file, []byte(text))
	if at < 0 {
		t.Fatalf("%q is not in the file", text)
	}
	file = slices.Clone(file)
	file[at] ^= 1
	return file
}

func TestAFlippedBitTakesAtMostOneFrame(t *testing.T) {
	t.Parallel()
	h, r, losses := makeHistory(t, 12), seeded(4), 0
	for range 3000 {
		at := r.IntN(len(h.file))
		for h.file[at] == 0 && r.IntN(20) > 0 {
			at = r.IntN(len(h.file))
		}
		bit := byte(1) << r.IntN(8)
		h.file[at] ^= bit
		lost := len(h.live) - len(h.judge(t, fmt.Sprint("flip at ", at), h.file))
		h.file[at] ^= bit
		if lost > frameBytes/32 {
			t.Fatalf("a flip at %d lost %d records", at, lost)
		}
		losses += min(lost, 1)
	}
	if losses < 100 {
		t.Errorf("only %d flips hit a live record", losses)
	}
}

func TestOneLostPageSparesTheRest(t *testing.T) {
	h := makeHistory(t, 40)
	for at := 0; at < len(h.file); at += pageBytes {
		if kept := len(h.judge(t, fmt.Sprint("zeros at ", at), zeroed(h.file, at, pageBytes))); kept < len(h.live)*3/4 {
			t.Errorf("zeros at %d left %d records of %d", at, kept, len(h.live))
		}
	}
}

func TestWideDamageResurrectsNothing(t *testing.T) {
	t.Parallel()
	r := seeded(5)
	for _, commits := range []int{1, 2, 7, 40} {
		h := makeHistory(t, commits)
		pages := len(h.file) / pageBytes
		for size := 0; size < len(h.file); size += 1 + r.IntN(pageBytes) {
			h.judge(t, fmt.Sprint("cut at ", size), h.file[:size])
			h.judge(t, fmt.Sprint("zeros from ", size), zeroed(h.file, size, len(h.file)))
			h.judge(t, fmt.Sprint("zeros up to ", size), zeroed(h.file, 0, size))
		}
		for range 200 {
			from, to, n := (2+r.IntN(pages-2))*pageBytes, (2+r.IntN(pages-2))*pageBytes, r.IntN(6*pageBytes)
			h.judge(t, fmt.Sprint(n, " zeros at ", to), zeroed(h.file, to, n))
			misdirected := slices.Clone(h.file)
			copy(misdirected[to:], h.file[from:from+pageBytes])
			h.judge(t, fmt.Sprint("page at ", from, " written at ", to), misdirected)
		}
	}
}

func TestQueuedAlertsAndTheClientIDSurviveTruncation(t *testing.T) {
	h := makeHistory(t, 40)
	cut := h.file[:len(h.file)/2]
	found := h.judge(t, "cut in half", cut)
	for key, value := range h.queued {
		if h.live[key] == value && bytes.Contains(cut, []byte(value)) && found[key] != value {
			t.Errorf("%s is sound, and was dropped", key)
		}
	}
	if found["ai"] == "" || found["q/1"] == "" {
		t.Errorf("kept %v", found)
	}
}

func TestALostChangeDoesNotBringBackTheOneBefore(t *testing.T) {
	other := strings.Repeat("x", frameBytes)
	for name, commits := range map[string][][]state{
		"in the last commit":   {{{"dk1": "older"}}, {{"dk1": "newer"}}},
		"in an earlier commit": {{{"dk1": "older"}}, {{"dk1": "newer"}}, {{"dk3": other}}},
		"in the same commit":   {{{"dk1": "older", "dk3": other}, {"dk1": "newer"}}},
		"a deletion":           {{{"dk1": "older"}}, {{"dk1": deleted, "dk3": "newer"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s := mustOpen(t, newPath(t))
			must(t, s.Replace(state{"dk2": "untouched"}.records()))
			for _, commit := range commits {
				var changes []Records
				for _, c := range commit {
					changes = append(changes, c.records())
				}
				must(t, s.Commit(changes...))
			}
			file := flipText(t, readFile(t, s.path), "newer")
			found, cause := believed(t, bytes.NewReader(file), len(file))
			if cause == "" || found["dk1"] != "" || found["dk2"] != "untouched" {
				t.Errorf("cause %q, dk1 %q, dk2 %q", cause, found["dk1"], found["dk2"])
			}
		})
	}
}

func TestFramesInADevicesTextAreNotBelieved(t *testing.T) {
	forged := appendFrame(nil, header{version: FormatVersion + 1, part: firstPart, index: 9}, appendRecord(nil, []byte("q/x"), []byte("x")))
	s := mustOpen(t, newPath(t))
	must(t, s.Commit(state{"dk": "outer" + string(forged)}.records()))
	file := flipText(t, readFile(t, s.path), "outer")
	if found, _ := believed(t, bytes.NewReader(file), len(file)); len(found) > 0 {
		t.Errorf("found %v", found)
	}
}

// badBlock is a disk that cannot read one page.
type badBlock struct {
	file []byte
	at   int64
}

func (b badBlock) ReadAt(p []byte, offset int64) (int, error) {
	if offset < b.at+pageBytes && offset+int64(len(p)) > b.at {
		return copy(p, b.file[min(offset, b.at):b.at]), syscall.EIO
	}
	return bytes.NewReader(b.file).ReadAt(p, offset)
}

func TestAnUnreadableBlockIsLikeZeros(t *testing.T) {
	h := makeHistory(t, 7)
	for at := 0; at < len(h.file); at += pageBytes {
		found, _ := believed(t, badBlock{h.file, int64(at)}, len(h.file))
		if !maps.Equal(found, h.judge(t, "zeros", zeroed(h.file, at, pageBytes))) {
			t.Errorf("a bad block at %d left %d records", at, len(found))
		}
	}
}

func TestADamagedFileIsSetAsideAndItsSoundRecordsSaved(t *testing.T) {
	h, path := makeHistory(t, 7), newPath(t)
	damaged := flipText(t, h.file, "alert 5.")
	must(t, os.WriteFile(path, damaged, 0o600))
	reader, err := Open(path, Options{ReadOnly: true})
	must(t, err)
	must(t, reader.Close())
	if reader.Damage() == nil || len(namesIn(t, filepath.Dir(path))) != 1 {
		t.Error("a reader must report damage and move nothing")
	}
	s, want := mustOpen(t, path), h.live.with(state{"q/5": deleted})
	if d := *s.Damage(); d != (Damage{causeChecksum, path + ".damaged-1", len(want), 1}) {
		t.Errorf("damage: %+v", d)
	}
	if !bytes.Equal(readFile(t, s.Damage().MovedTo), damaged) {
		t.Error("the copy differs from the damaged file")
	}
	requireState(t, s, want)
	requireSaved(t, s, want)
}

func TestOnlyOurOwnCopiesAreRemoved(t *testing.T) {
	path := newPath(t)
	openOver := func(content string, mode os.FileMode, cause string) {
		t.Helper()
		must(t, os.RemoveAll(path))
		must(t, os.WriteFile(path, []byte(content), mode))
		must(t, os.Chmod(path, mode))
		s := mustOpen(t, path)
		if s.Damage() == nil || !strings.Contains(s.Damage().String(), cause) {
			t.Fatalf("%q gave damage %v", content, s.Damage())
		}
		requireSaved(t, s, state{})
	}
	openOver("a private key", 0o600, "nothing that edgecep wrote")
	openOver("time,temperature", 0o644, "nothing that edgecep wrote")
	for range 4 {
		openOver("", 0o600, "empty")
		openOver(strings.Repeat("\x00", 9000), 0o600, "zeros")
		openOver("garbage", 0o600, "moved to "+path+".damaged-")
	}
	want := []string{"state.db", "state.db.damaged-10", "state.db.damaged-11", "state.db.damaged-12", "state.db.foreign-1", "state.db.foreign-2"}
	if names := namesIn(t, filepath.Dir(path)); !slices.Equal(names, want) {
		t.Errorf("the folder has %v", names)
	}
	if got := string(readFile(t, path+".foreign-1")); got != "a private key" {
		t.Errorf("the first file became %q", got)
	}
}

// FuzzDamage overwrites a stretch of a real file, and cuts it short.
func FuzzDamage(f *testing.F) {
	h := makeHistory(f, 5)
	f.Add(uint16(16), []byte("meta"), uint16(0))
	f.Add(uint16(20000), []byte(frameMagic+"\x01"), uint16(9000))
	f.Fuzz(func(t *testing.T, at uint16, junk []byte, cut uint16) {
		file := slices.Clone(h.file)
		copy(file[int(at)%len(file):], junk)
		h.judge(t, "fuzzed", file[:max(0, len(file)-int(cut))])
	})
}

// FuzzFrames gives the reader frames that pass their checksums, whatever they hold.
func FuzzFrames(f *testing.F) {
	whole := manifest{frames: 1, records: 1, keySums: make([]byte, 4)}
	f.Add(uint32(firstPart), whole.encode(), uint32(firstPart), appendRecord(nil, []byte("dk"), []byte("v")))
	f.Add(uint32(0), manifest{continued: true}.encode(), uint32(math.MaxUint32), []byte("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"))
	f.Fuzz(func(t *testing.T, manifestPart uint32, manifest []byte, recordsPart uint32, records []byte) {
		file := appendFrame(nil, header{part: manifestPart}, manifest)
		file = appendFrame(file, header{part: recordsPart, index: 1}, records)
		c, err := readContents(bytes.NewReader(file), int64(len(file)))
		must(t, err)
		_, err = c.each(0, math.MaxUint16, func(key, value []byte) bool {
			if len(key) == 0 || !bytes.Contains(records, key) || !bytes.Contains(records, value) {
				t.Errorf("made up %q = %q", key, value)
			}
			return true
		})
		must(t, err)
	})
}
