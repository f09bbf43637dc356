package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"edgecep/internal/agent"
	"edgecep/internal/config"
	"edgecep/internal/control"
	"edgecep/internal/status"
	"edgecep/internal/term"
	"edgecep/persist"
)

// target is the agent that a command is for.
type target struct{ configPath, socket *string }

func targetFlags(cmd *cobra.Command) target {
	return target{
		configPath: configFlag(cmd),
		socket:     cmd.Flags().String("socket", "", "the running agent's socket, if not at the `PATH` that the configuration gives"),
	}
}

// arguments is the Args of a command that takes patterns, which a shell turns into file names unless they are quoted.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing; write edgecep %s", cmd.Use)
		case len(args) > most:
			return fmt.Errorf("%d arguments are too many; write edgecep %s, with quotes around a pattern", len(args), cmd.Use)
		}
		return nil
	}
}

// client needs no valid configuration: after a failed reload, the status is what explains it. It does need the file, or a
// misspelt name would lead to whichever agent has the default socket.
func (t target) client() (control.Client, error) {
	if *t.socket != "" {
		return control.Client{Socket: *t.socket}, nil
	}
	file, err := os.Open(*t.configPath)
	if err != nil {
		return control.Client{}, usageError(fmt.Errorf("%w; name the agent's configuration with -c, or its socket with --socket", err))
	}
	return control.Client{Socket: config.FindState(*t.configPath).Socket}, file.Close()
}

// reach asks the running agent, or else works on its state file.
func (t target) reach(running func(control.Client) error, stopped func(*config.Config) error) error {
	client, err := t.client()
	if err != nil {
		return err
	}
	err = running(client)
	if !errors.Is(err, control.ErrNotRunning) || *t.socket != "" {
		return err
	}
	cfg, err := config.Load(*t.configPath, config.Options{SkipSecrets: true})
	if err != nil {
		return err
	}
	if err = stopped(cfg); !errors.Is(err, persist.ErrLocked) {
		return err
	}
	// The agent may have been starting.
	if err = running(client); errors.Is(err, control.ErrNotRunning) {
		return fmt.Errorf("another process is using %s, but no agent answers on %s; try again, and if the socket was deleted, "+
			"restart the agent", cfg.State.Path, client.Socket)
	}
	return err
}

// execute carries out an operator's command and says what came of it.
func (t target) execute(cmd *cobra.Command, command status.Command) error {
	if err := command.Check(); err != nil {
		return usageError(err)
	}
	var result status.Result
	err := t.reach(func(client control.Client) (err error) {
		result, err = client.Execute(cmd.Context(), command)
		return err
	}, func(cfg *config.Config) (err error) {
		result, err = agent.ExecuteStopped(cfg, command, version, func(notice string) {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning:", term.Safe(notice))
		})
		result.Text += " (the agent is not running; saved for its next start)"
		return err
	})
	if err == nil {
		fmt.Fprintln(cmd.OutOrStdout(), term.Safe(result.Text))
	}
	return err
}

// executeOnRule completes a command from the arguments RULE [KEY], and executes it.
func (t target) executeOnRule(cmd *cobra.Command, command status.Command, args []string) error {
	command.Rule = args[0]
	if len(args) > 1 {
		if command.Key = args[1]; command.Key == "" { // Most likely a script's unset variable.
			return usageError(errors.New("the key is empty; leave it out to mean every key"))
		}
	}
	return t.execute(cmd, command)
}
