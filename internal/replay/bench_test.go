package replay

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

const otherRules = `
[[rule]]
name = "low-voltage"
when = "voltage < 3"
times = 2
within = "10m"
`

const busyRules = otherRules + `
[[rule]]
name = "warm-then-spike"
within = "20s"
[[rule.step]]
name = "warm"
when = "temperature > 60"
times = "2+"
[[rule.step]]
name = "spike"
when = "temperature > avg(warm.temperature) + 10"

[[rule]]
name = "average"
window = { size = "5m", slide = "1m" }
when = "avg(temperature) > 60"
`

// BenchmarkReplay runs the same readings, from 1,000 devices, in each format. It is also the source of cmd/edgecep/default.pgo.
func BenchmarkReplay(b *testing.B) {
	const readings, devices = 200_000, 1000
	inputs := map[string][]byte{"csv": []byte("time,device,temperature,voltage\n")}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range readings {
		at := time.UnixMilli(1_780_000_000_000 + 2*int64(i) - random.Int64N(2500)).UTC()
		temperature, voltage := 20+62*random.Float64(), 2.99+random.Float64()
		topic := fmt.Sprintf("sensors/d%d/telemetry", i%devices)
		payload := fmt.Sprintf(`{"ts":%d,"temperature":%.1f,"voltage":%.2f}`, at.UnixMilli(), temperature, voltage)
		inputs["verbose"] = fmt.Appendln(inputs["verbose"], topic, payload)
		inputs["json"] = fmt.Appendf(inputs["json"], `{"tst":"%sZ+0000","topic":"%s","qos":1,"retain":0,"payloadlen":%d,"mid":7,"payload":%s}`+"\n",
			time.UnixMilli(1_780_000_000_000+2*int64(i)).UTC().Format("2006-01-02T15:04:05.000000"), topic, len(payload), strconv.Quote(payload))
		inputs["csv"] = fmt.Appendf(inputs["csv"], "%s,d%d,%.1f,%.2f\n", at.Format("2006-01-02 15:04:05.000"), i%devices, temperature, voltage)
	}
	for _, c := range []struct{ name, format, rules string }{
		{"verbose", "verbose", otherRules}, {"verbose-busy", "verbose", busyRules}, {"json", "json", otherRules}, {"csv", "csv", otherRules},
	} {
		cfg := parse(b, overheat+c.rules)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				options := Options{Config: cfg, Inputs: []string{"-"}, Stdin: bytes.NewReader(inputs[c.format]), Stdout: io.Discard, Stderr: io.Discard}
				options.Table.Zone = time.UTC
				if err := Run(b.Context(), options); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/readings, "ns/reading")
		})
	}
}
