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

// BenchmarkReplay runs the same readings, from 1,000 devices, in each format.
func BenchmarkReplay(b *testing.B) {
	const readings, devices = 200_000, 1000
	inputs := map[string][]byte{"csv": []byte("time,device,temperature\n")}
	random := rand.New(rand.NewPCG(1, 1))
	for i := range readings {
		at, temperature := time.UnixMilli(1_780_000_000_000+2*int64(i)).UTC(), 20+62*random.Float64()
		topic, payload := fmt.Sprintf("sensors/d%d/telemetry", i%devices), fmt.Sprintf(`{"ts":%d,"temperature":%.1f}`, at.UnixMilli(), temperature)
		inputs["verbose"] = fmt.Appendln(inputs["verbose"], topic, payload)
		inputs["json"] = fmt.Appendf(inputs["json"], `{"tst":"%sZ+0000","topic":"%s","qos":1,"retain":0,"payloadlen":%d,"mid":7,"payload":%s}`+"\n",
			at.Format("2006-01-02T15:04:05.000000"), topic, len(payload), strconv.Quote(payload))
		inputs["csv"] = fmt.Appendf(inputs["csv"], "%s,d%d,%.1f\n", at.Format("2006-01-02 15:04:05.000"), i%devices, temperature)
	}
	cfg := parse(b, overheat)
	for _, format := range []string{"verbose", "json", "csv"} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				options := Options{Config: cfg, Inputs: []string{"-"}, Stdin: bytes.NewReader(inputs[format]), Stdout: io.Discard, Stderr: io.Discard}
				options.Table.Zone = time.UTC
				if err := Run(b.Context(), options); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/readings, "ns/reading")
		})
	}
}
