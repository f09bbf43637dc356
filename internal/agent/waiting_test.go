package agent

import (
	"testing"

	"edgecep/detect"
)

const (
	swingRule = "[[rule]]\nname = \"swing\"\nwithin = \"1h\"\n[[rule.step]]\nname = \"a\"\nwhen = \"t > 80\"\n" +
		"[[rule.step]]\nname = \"b\"\nwhen = \"t < 0\"\n"
	lastingRule  = hotRule + "for = \"1h\"\n"
	clearingRule = hotRule + "clear = \"t < 0\"\n"
	jumpRule     = "[[rule]]\nname = \"jump\"\nwhen = \"t > prev(t) + 10\"\n"
)

func TestAReadingIsSavedInTimeThoughItWaits(t *testing.T) {
	const never = detect.Never
	for name, c := range map[string]struct {
		rule   string
		first  int
		pause  detect.Micros
		second int
		within detect.Micros
	}{
		"starts":               {threeHotRule, 20, 10 * second, 90, second},
		"starts another key":   {"[[rule]]\nname = \"k\"\nkey = \"t\"\nwhen = \"t > 80\"\n", 20, 10 * second, 90, second},
		"advances":             {swingRule, 90, 10 * second, -5, second},
		"advances one waiting": {swingRule, 90, 2 * second, -5, second},
		"breaks":               {threeHotRule, 90, 10 * second, 20, second},
		"breaks one waiting":   {threeHotRule, 90, 2 * second, 20, second},
		"breaks a run":         {lastingRule, 90, 10 * second, 20, second},
		"clears":               {clearingRule, 90, 10 * second, -5, second},
		"jumps":                {jumpRule, 20, 10 * second, 40, second},
		"is remembered":        {jumpRule, 20, 10 * second, 21, 5 * second},
		"joins a window":       {averageRule, 20, 10 * second, 21, 5 * second},
		"is passed over":       {swingRule, 90, 10 * second, 20, never},
		"goes on with a run":   {lastingRule, 90, 10 * second, 91, never},
		"leaves an alarm":      {clearingRule, 90, 10 * second, 91, never},
	} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, timedInput+c.rule)
			s.learnWindow()
			s.read("a", c.first)
			s.pass(c.pause)
			s.disk.delay = 100 * ms
			before := s.disk.commits
			s.read("a", c.second)
			s.pass(min(c.within, 10*second) - s.disk.delay)
			if saved := s.disk.commits > before; saved != (c.within != never) {
				t.Errorf("saved is %t", saved)
			}
		})
	}
}
