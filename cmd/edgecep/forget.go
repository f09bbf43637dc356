package main

import (
	"github.com/spf13/cobra"

	"edgecep/internal/status"
)

func newForgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget DEVICE",
		Short: "Drop what is known of a retired device",
		Long: `Drop what is known of a retired device, and resolve its alarms. If it reports again it is a new device.

In DEVICE, * is any text and ? one character; "edgecep status DEVICE" shows what a pattern matches.`,
		Example: `  edgecep forget freezer-7
  edgecep forget 'trial-*'`,
		Args: arguments(1, 1),
	}
	agentAt := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return agentAt.execute(cmd, status.Command{Action: status.ActionForget, Device: args[0]})
	}
	return cmd
}
