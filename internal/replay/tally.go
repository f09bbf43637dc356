package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"edgecep/detect"
	"edgecep/detect/expr"
	"edgecep/detect/words"
	"edgecep/internal/capture/table"
	"edgecep/internal/ingest"
	"edgecep/internal/term"
)

// tally counts what one replay met. The engine's own counters go back to when its state was made.
type tally struct {
	config                            *detect.Config
	messages, rows, readings, alerts  int64
	otherKinds, suppressed, explained int64
	byRule                            map[string]map[detect.Kind]int
	notices                           map[detect.NoticeKind]*detect.Notice
	// passed counts, by status, the messages that gave no reading.
	passed [ingest.Undecodable + 1]detect.Notice
	tables []string
	// columns lists the latest table's, and hasColumn is set once any table has one that a rule needs.
	columns   string
	hasColumn bool
	// unseen holds the fields that rules need and no reading has had; watching is set while the engine reports readings.
	unseen   []expr.Slot
	watching bool
	// sawBlank is set once a message has said that it has no value for such a field.
	sawBlank bool
}

func newTally(config *detect.Config) *tally {
	t := &tally{config: config, byRule: map[string]map[detect.Kind]int{}, notices: map[detect.NoticeKind]*detect.Notice{}}
	for i := range config.Rules {
		t.unseen = append(t.unseen, t.needs(&config.Rules[i])...)
	}
	slices.Sort(t.unseen)
	t.unseen = slices.Compact(t.unseen)
	return t
}

// needs returns the payload fields of a rule's conditions.
func (t *tally) needs(rule *detect.Rule) []expr.Slot {
	return slices.DeleteFunc(slices.Clone(rule.Reads()), func(slot expr.Slot) bool {
		schema := t.config.Schema
		return !schema.InPayload(slot) || slices.Contains(rule.Key, slot) || slices.Contains(rule.Include, slot) && !schema.OnlyNumber(slot)
	})
}

func (t *tally) saw(reading *detect.Reading) {
	for _, field := range reading.Fields {
		if at, found := slices.BinarySearch(t.unseen, field.Slot); found {
			t.unseen = slices.Delete(t.unseen, at, at+1)
		}
	}
}

// count adds an engine's totals, or with a sign of -1 takes away those that it started from.
func (t *tally) count(counters detect.Counters, sign int64) {
	t.readings += sign * counters.Readings
	t.suppressed += sign * counters.Suppressed
}

func (t *tally) alert(alert *detect.Alert) {
	if t.byRule[alert.Rule] == nil {
		t.byRule[alert.Rule] = map[detect.Kind]int{}
	}
	t.byRule[alert.Rule][alert.Kind]++
	if t.alerts++; alert.Kind != detect.KindAlert {
		t.otherKinds++
	}
}

// notice counts occurrences of one kind, and describes the first.
func (t *tally) notice(kind detect.NoticeKind, count int, describe func() string) {
	if t.notices[kind] == nil {
		t.notices[kind] = &detect.Notice{Kind: kind, Text: describe()}
	}
	t.notices[kind].Count += count
}

func (t *tally) passedOver(why ingest.Status, topic, reason string) {
	if t.passed[why].Count++; t.passed[why].Count == 1 {
		t.passed[why].Text = fmt.Sprintf("%.100q: %s", topic, reason)
	}
}

func (t *tally) table(name string, reader *table.Reader) {
	t.tables, t.columns = append(t.tables, name+": "+reader.Describe()), reader.Columns()
	t.hasColumn = t.hasColumn || len(t.unseen) == 0 || slices.ContainsFunc(t.unseen, reader.HasColumnFor)
}

func (t *tally) print(w io.Writer, explaining bool) {
	const mostTables = 10
	for _, line := range t.tables[:min(len(t.tables), mostTables)] {
		fmt.Fprintln(w, term.Safe(line))
	}
	var read []string
	if t.messages > 0 || t.rows == 0 {
		read = append(read, words.Count(t.messages, "message"))
	}
	if t.rows > 0 {
		read = append(read, words.Count(t.rows, "row"))
	}
	fmt.Fprintf(w, "Replayed %s: %s, %s, %d suppressed\n", strings.Join(read, " and "),
		words.Count(t.readings, "reading"), words.Count(t.alerts-t.otherKinds, "alert"), t.suppressed)
	for _, rule := range slices.Sorted(maps.Keys(t.byRule)) {
		for _, kind := range slices.Sorted(maps.Keys(t.byRule[rule])) {
			fmt.Fprintf(w, "%9d  %s: %s\n", t.byRule[rule][kind], term.Safe(rule), kind)
		}
	}
	style := term.StyleFor(w)
	for _, notice := range t.losses() {
		fmt.Fprintf(w, "%9d  %s, such as %s\n", notice.Count, style.Paint(term.Yellow, string(notice.Kind)), term.Safe(notice.Text))
	}
	if explaining && t.explained == 0 {
		fmt.Fprintln(w, "Nothing to explain: no reading reached the selected rule and key.")
	}
}

// losses lists the notices by kind, with the messages that the pipeline passes over in silence.
func (t *tally) losses() (all []detect.Notice) {
	for _, notice := range t.notices {
		all = append(all, *notice)
	}
	for why, kind := range map[ingest.Status]detect.NoticeKind{ingest.Ignored: "ignored", ingest.NoInput: "no_input"} {
		if passed := t.passed[why]; passed.Count > 0 && t.notices[kind] == nil {
			all = append(all, detect.Notice{Kind: kind, Count: passed.Count, Text: passed.Text})
		}
	}
	slices.SortFunc(all, func(a, b detect.Notice) int { return cmp.Compare(a.Kind, b.Kind) })
	return all
}

// verdict says what was not understood, and whether that leaves the replay meaningless. With a state file the input
// may be any part of a longer one, so only an input that could never be of use is fatal.
func (t *tally) verdict(partial bool) (problem error, fatal bool) {
	decoded := t.messages
	for _, passed := range t.passed {
		decoded -= int64(passed.Count)
	}
	unreadable := cmp.Or(t.notices[table.NoticeRow], t.notices[noticeLine])
	switch {
	case t.messages+t.rows == 0 && unreadable != nil:
		return fmt.Errorf("no message or row was understood: %s", unreadable.Text), t.alerts == 0
	case t.messages+t.rows == 0:
		problem = errors.New("the input holds no messages and no rows")
	case decoded+t.rows == 0:
		problem = errors.New("no message gave a reading: " + cmp.Or(t.passed[ingest.Undecodable].Text, t.passed[ingest.NoInput].Text, t.passed[ingest.Ignored].Text))
	case t.readings == 0 && len(t.unseen) > 0 && t.notices[detect.NoticeRepeat] != nil:
		problem = errors.New("every reading was a repeat of one that the state already holds")
	case len(t.config.Rules) == 0:
		return errors.New("the configuration has no [[rule]], so nothing could alert"), false
	case len(t.unseen) == 0:
		return nil, false
	default:
		neverOfUse := t.messages == 0 && !t.hasColumn
		return t.describeUnseen(), t.allRulesBlind() && !t.sawBlank && t.alerts == 0 && (!partial || neverOfUse)
	}
	return problem, !partial && t.alerts == 0
}

func (t *tally) allRulesBlind() bool {
	for i := range t.config.Rules {
		needs := t.needs(&t.config.Rules[i])
		if len(needs) == 0 || slices.ContainsFunc(needs, func(slot expr.Slot) bool { return !slices.Contains(t.unseen, slot) }) {
			return false
		}
	}
	return true
}

func (t *tally) describeUnseen() error {
	var names []string
	for _, slot := range t.unseen {
		names = append(names, t.config.Schema.Name(slot))
	}
	text := "rules read " + strings.Join(names, ", ") + ", but no reading had a value there"
	if invalid := cmp.Or(t.notices[table.NoticeCell], t.notices[ingest.NoticeInvalidValue]); invalid != nil {
		text += " (" + invalid.Text + ")"
	}
	if t.rows > 0 {
		return fmt.Errorf("%s; the columns are %s, and --field %s=COLUMN names one", text, t.columns, names[0])
	}
	return fmt.Errorf("%s; `edgecep watch` shows the fields that messages give, and an input's `fields` renames them", text)
}
