package main

import (
	"github.com/spf13/cobra"

	"edgecep/internal/status"
)

func newMuteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mute RULE [KEY] --for DURATION",
		Short: "Keep alerts back for a time",
		Long: `Keep alerts back for a time, across restarts. The rules still run, and an alarm
that is still raised when the mute ends is announced then.

In RULE and KEY, * is any text and ? one character. Without KEY, every key is meant.`,
		Example: `  edgecep mute overheat boiler-1 --for 2h --reason "descaling"
  edgecep mute '*' 'freezer-*' --for 45m --reason "defrost"`,
		Args: arguments(1, 2),
	}
	agentAt := targetFlags(cmd)
	period := cmd.Flags().String("for", "", "how long, as a `DURATION` such as 30m, 2h or 7d")
	reason := cmd.Flags().String("reason", "", "`TEXT` for whoever reads the status")
	_ = cmd.MarkFlagRequired("for")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return agentAt.executeOnRule(cmd, status.Command{Action: status.ActionMute, For: *period, Reason: *reason}, args)
	}
	return cmd
}

func newUnmuteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "unmute RULE [KEY]",
		Short: "End mutes early",
		Long:  `End every mute whose rule and key, as the status lists them, match RULE and KEY.`,
		Example: `  edgecep unmute overheat boiler-1
  edgecep unmute '*'`,
		Args: arguments(1, 2),
	}
	agentAt := targetFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return agentAt.executeOnRule(cmd, status.Command{Action: status.ActionUnmute}, args)
	}
	return cmd
}
