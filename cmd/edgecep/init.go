package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"edgecep/internal/agent"
	"edgecep/internal/config"
	"edgecep/internal/discover"
	"edgecep/internal/term"
)

// initFlags are the flags of init.
type initFlags struct {
	path       string
	connection discover.Connection
	topics     []string
	period     time.Duration
}

func newInitCommand() *cobra.Command {
	var f initFlags
	cmd := &cobra.Command{
		Use:   "init [CAPTURE...]",
		Short: "Write a first configuration from what devices send",
		Long: `Init listens to a broker for a short while, or reads captures (- is standard input).
It lists the devices that it found, with their fields, ranges, periods and clock errors,
and writes a commented configuration with inputs for them, a starter rule and a test.
Ctrl-C ends the listening early. It never overwrites a file.`,
		Example: `  edgecep init --broker tcp://192.168.1.10:1883
  edgecep init --for 5m --topic 'zigbee2mqtt/#' -c site.toml
  edgecep init capture.jsonl`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.path, "config", "c", "edgecep.toml", "the configuration `FILE` to write")
	flags.StringVar(&f.connection.Broker, "broker", "tcp://127.0.0.1:1883", "the broker's `URL`")
	flags.StringVar(&f.connection.Username, "username", "", "the `NAME` to log in with")
	flags.StringVar(&f.connection.PasswordFile, "password-file", "", "a `FILE` that holds the password")
	flags.StringVar(&f.connection.CA, "ca", "", "a PEM `FILE` of the authority that signed the broker's certificate")
	flags.StringVar(&f.connection.Cert, "cert", "", "a PEM `FILE` of the client's certificate")
	flags.StringVar(&f.connection.Key, "key", "", "a PEM `FILE` of its private key")
	flags.StringArrayVar(&f.topics, "topic", []string{"#"}, "listen to this MQTT `FILTER` (repeatable)")
	flags.DurationVar(&f.period, "for", 10*time.Second, "how long to listen")
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command, captures []string) error {
	if err := f.check(); err != nil {
		return usageError(err)
	}
	sample, err := f.gather(cmd, captures)
	if err != nil {
		return err
	}
	survey, err := sample.Survey()
	if errors.Is(err, discover.ErrNoMessages) && len(captures) == 0 {
		return fmt.Errorf("%w; listen for longer, as with --for 5m, or check that this login may read the topics", err)
	} else if err != nil {
		return err
	}
	text := []byte(survey.Draft(f.connection))
	if _, err := config.Parse(f.path, text, config.Options{}); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(f.path))
	}
	survey.Print(cmd.OutOrStdout())
	_, err = fmt.Fprintf(cmd.OutOrStdout(), `
Wrote %s, with a starter rule whose limit is a guess. Edit it, and then:
  edgecep test -c %[1]s    # try the rule on made-up readings
  edgecep watch -c %[1]s   # see live readings
  edgecep run -c %[1]s     # start the agent
`, term.Safe(f.path))
	return err
}

// check refuses before any time is spent listening. It makes paths absolute, since the file may lie in another folder.
func (f *initFlags) check() (err error) {
	if _, err := os.Lstat(f.path); err == nil {
		return fmt.Errorf("%s exists, and init never overwrites a file; name another with -c", f.path)
	}
	if _, err := os.Stat(filepath.Dir(f.path)); err != nil {
		return fmt.Errorf("cannot write %s: its folder does not exist", f.path)
	}
	if strings.Contains(f.connection.Broker, "@") {
		return errors.New("give the login with --username and --password-file, which keeps the password out of the configuration")
	}
	if f.period <= 0 {
		return errors.New("--for must be a time to listen, such as 30s")
	}
	for _, path := range []*string{&f.connection.PasswordFile, &f.connection.CA, &f.connection.Cert, &f.connection.Key} {
		if *path != "" && err == nil {
			*path, err = filepath.Abs(*path)
		}
	}
	return err
}

func (f *initFlags) gather(cmd *cobra.Command, captures []string) (*discover.Sample, error) {
	sample := &discover.Sample{}
	for _, name := range captures {
		if err := sample.Read(cmd.Context(), name, cmd.InOrStdin()); err != nil {
			return nil, err
		}
	}
	if len(captures) > 0 {
		return sample, nil
	}
	cfg, err := config.Parse("flags", []byte(f.connection.TOML()+"[[rule]]\nname = 'any'\nsilent = '1h'\n"), config.Options{})
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Listening to %s for %s; Ctrl-C ends it early.\n", cfg.MQTT.Broker, f.period)
	ctx, cancel := context.WithTimeout(cmd.Context(), f.period)
	defer cancel()
	return sample, sample.Listen(ctx, agent.Broker(cfg), f.topics)
}
