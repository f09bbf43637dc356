package main

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
)

func newLogLevelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:       "log-level debug|info|warn|error",
		Short:     "Change how much the running agent logs",
		Long:      `Change how much the running agent logs. The change is not saved: a restart goes back to the configuration's level.`,
		Example:   `  edgecep log-level debug`,
		ValidArgs: []string{"debug", "info", "warn", "error"},
		Args:      arguments(1, 1),
	}
	agentAt := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var level slog.Level
		if level.UnmarshalText([]byte(args[0])) != nil {
			return usageError(fmt.Errorf("the level is %q; it must be one of %s", args[0], strings.Join(cmd.ValidArgs, ", ")))
		}
		client, err := agentAt.client()
		if err != nil {
			return err
		}
		if err := client.SetLogLevel(cmd.Context(), level); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), "the log level is now", strings.ToLower(level.String()))
		return nil
	}
	return cmd
}
