package demo

import (
	"context"
	"fmt"
	"math"
	"net"
	"time"

	"edgecep/internal/term"
)

// residents report for as long as the demo stays up. boiler-2 is still hot, so that there is an alarm to look at.
var residents = []struct {
	name                 string
	temperature, voltage float64
}{
	{"boiler-1", 70, 3.3},
	{"boiler-2", 86, 3.3},
	{"freezer-1", -19, 3.6},
	{"pump-1", 41, 3.2},
}

const invitation = `  for t in 81 82 83; do
    mosquitto_pub -h %[1]s -p %[2]s -t sensors/mine/telemetry -m "{\"ts\": $(date +%%s), \"temperature\": $t}"
  done
  mosquitto_sub -h %[1]s -p %[2]s -t 'edgecep/#' -v
  %[3]s status -c %[4]s
  %[3]s watch -c %[4]s
  %[3]s init --broker tcp://%[1]s:%[2]s

The status page is at http://%[5]s/. Alerts appear below; Ctrl-C ends the demo.
`

// stay keeps the devices reporting and shows every alert, until the context ends.
func (d *demo) stay(ctx context.Context) error {
	host, port, err := net.SplitHostPort(d.broker.address)
	if err != nil {
		return err
	}
	fmt.Fprintf(d.Out, "\n%s\n", d.style.Paint(term.Bold, "The devices go on reporting. In another terminal, try:"))
	fmt.Fprintf(d.Out, invitation, host, port, d.Program, d.config.Path, d.config.HTTP.Listen)
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return nil
		case err := <-d.agentDone:
			return err
		case payload := <-d.alerts:
			d.show(payload)
		case now := <-ticks:
			if err := d.reportResidents(now); err != nil {
				return err
			}
		}
	}
}

func (d *demo) reportResidents(now time.Time) error {
	for i, device := range residents {
		drift := math.Sin(float64(now.Unix())/5 + float64(i))
		fields := fmt.Sprintf(`"temperature": %.1f, "voltage": %.2f`, device.temperature+2*drift, device.voltage+drift/20)
		if err := d.broker.report(device.name, fields); err != nil {
			return err
		}
	}
	return nil
}
