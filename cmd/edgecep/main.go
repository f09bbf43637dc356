// Command edgecep watches MQTT sensor readings for patterns and publishes alerts.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // Gateways often have no zone database.

	"github.com/spf13/cobra"

	"edgecep/internal/config"
	"edgecep/internal/term"
)

// The exit statuses.
const (
	exitSuccess = 0
	exitFailure = 1
	exitUsage   = 2
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for a clean stop; a second one kills.
	context.AfterFunc(ctx, stop)
	os.Exit(Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// Run carries out one command line and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra would read os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	noteStart(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitSuccess
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		printProblems(stderr, problems)
		return exitUsage
	}
	for line := range strings.Lines("edgecep: " + err.Error()) {
		fmt.Fprintln(stderr, term.Safe(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
	}
	if !started {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	if _, ok := errors.AsType[badUsage](err); ok {
		return exitUsage
	}
	return exitFailure
}

// noteStart sets started once a command's own work begins: any error before that is about the command line.
func noteStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, child := range cmd.Commands() {
		noteStart(child, started)
	}
}

type badUsage struct{ error }

func (u badUsage) Unwrap() error { return u.error }

// usageError marks err as a mistake in what the user asked for, which exits with status 2.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return badUsage{err}
}

// printProblems writes a configuration's errors and warnings, one to a line.
func printProblems(w io.Writer, problems []config.Problem) {
	style := term.StyleFor(w)
	for _, problem := range problems {
		colour := term.Red
		if problem.Warning {
			colour = term.Yellow
		}
		fmt.Fprintln(w, style.Paint(colour, problem.String()))
	}
}
