package expr

import (
	"math"
	"testing"
)

func TestTextThatSpellsANumber(t *testing.T) {
	for text, want := range map[string]float64{"2.9": 2.9, " -3 ": -3, "+1e3": 1000, "007": 7} {
		if got := Text(text).Float(); got != want {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"", "nan", "None", "inf", "-Infinity", "1e999", "0x10", "1_000", "2N.5", "2,9", "-", "e"} {
		if got := Text(text).Float(); !math.IsNaN(got) {
			t.Errorf("%q is %v, want no number", text, got)
		}
	}
}

func TestTagsOutliveSlotsAndNeverCollide(t *testing.T) {
	before, after := NewSchema(), NewSchema()
	tag := before.Tag(before.Add("voltage", AsNumber))
	// These two have the same 32-bit FNV-1a hash.
	if after.Tag(after.Add("costarring", 0)) == after.Tag(after.Add("liquid", 0)) {
		t.Error("two fields share a tag")
	}
	want := after.Add("voltage", AsNumber)
	if slot, ok := after.Tagged(tag); !ok || slot != want {
		t.Errorf("the tag gives slot %d, %v, want %d", slot, ok, want)
	}
}
