package main

import (
	"github.com/spf13/cobra"

	"edgecep/internal/status"
)

func newAckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ack RULE [KEY]",
		Short: "Acknowledge raised alarms, which stops their reminders",
		Long: `Acknowledge raised alarms. They stay raised and are resolved as usual, but send no more reminders.

In RULE and KEY, * is any text and ? one character. Without KEY, every key is meant.`,
		Example: `  edgecep ack overheat boiler-1
  edgecep ack '*'`,
		Args: arguments(1, 2),
	}
	agentAt := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return agentAt.executeOnRule(cmd, status.Command{Action: status.ActionAck}, args)
	}
	return cmd
}
