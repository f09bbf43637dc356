//go:build e2e

package report

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"edgecep/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func open(t *testing.T, browser *testkit.Browser, path string, width, height int) {
	t.Helper()
	browser.Open("file://"+path, width, height)
	var overflows bool
	browser.Eval("document.documentElement.scrollWidth > innerWidth", &overflows)
	elsewhere := slices.ContainsFunc(browser.Requests, func(url string) bool { return url != "file://"+path && url != "data:," })
	if overflows || elsewhere || len(browser.Problems) > 0 {
		t.Errorf("at %d px: wider than the window: %v, requests: %q, problems: %q", width, overflows, browser.Requests, browser.Problems)
	}
}

// TestTheSampleInABrowser also makes the README's picture, if EDGECEP_PICTURE names a file for it.
func TestTheSampleInABrowser(t *testing.T) {
	path, browser := filepath.Join(t.TempDir(), "report.html"), testkit.StartBrowser(t)
	replay := testkit.Native.Command(t, "replay", "-c", "../../docs/sample/cold-store.toml", "--html", path, "../../docs/sample/cold-store.csv")
	if output, err := replay.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, width := range []int{380, 1200} {
		open(t, browser, path, width, 1066)
		// The cold room's longest alarm covers its highest reading, which is drawn above the threshold.
		var drawn struct {
			Devices                        []string
			Wide, OverLimit, PeakInAnAlarm bool
		}
		browser.Eval(`{
			const chart = document.querySelector('.chart'), line = chart.querySelector('.line');
			const points = Array.from({length: 500}, (_, i) => line.getPointAtLength(line.getTotalLength() * i / 500));
			const peak = points.reduce((a, b) => b.y < a.y ? b : a);
			({
				devices: [...document.querySelectorAll('h2')].map(h => h.innerText),
				wide: line.getBoundingClientRect().width > innerWidth / 2,
				overLimit: line.getBoundingClientRect().top < chart.querySelector('.limit').getBoundingClientRect().top - 20,
				peakInAnAlarm: chart.querySelector('.marks.c0').isPointInFill(peak),
			})}`, &drawn)
		if strings.Join(drawn.Devices, " ") != "cold-room freezer dairy-fridge" || !drawn.Wide || !drawn.OverLimit || !drawn.PeakInAnAlarm {
			t.Errorf("at %d px: %+v", width, drawn)
		}
	}
	if picture := os.Getenv("EDGECEP_PICTURE"); picture != "" {
		testkit.Must(t, os.WriteFile(picture, browser.Screenshot(), 0o600))
	}
}

func TestHostileNamesInABrowser(t *testing.T) {
	path, browser := filepath.Join(t.TempDir(), "report.html"), testkit.StartBrowser(t)
	testkit.Must(t, os.WriteFile(path, []byte(hostilePage(t)), 0o600))
	open(t, browser, path, 380, 800)
	var headings []string
	var injected int
	browser.Eval("[...document.querySelectorAll('h2')].map(h => h.textContent)", &headings)
	browser.Eval("document.querySelectorAll('script, img, i').length", &injected)
	if injected > 0 || len(headings) != 2*len(hostile) || !slices.Contains(headings, hostile[0]) || !slices.Contains(headings, hostile[1]) {
		t.Errorf("%d elements were injected, and the headings are %q", injected, headings)
	}
}
