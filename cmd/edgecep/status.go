package main

import (
	"errors"

	"github.com/spf13/cobra"

	"edgecep/internal/agent"
	"edgecep/internal/config"
	"edgecep/internal/control"
	"edgecep/internal/status"
)

// plainRows is how many alarms and devices fit a screen or two.
const plainRows = 40

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status [DEVICE]",
		Short: "Show the agent's connection, alarms, rules and devices",
		Long: `Show what the running agent holds, or else what its state file does.

DEVICE narrows the alarms and devices; in it, * is any text and ? one character.`,
		Example: `  edgecep status
  edgecep status 'freezer-*'
  edgecep status --json | jq '.alarms[].key'`,
		Args: arguments(0, 1),
	}
	agentAt := targetFlags(cmd)
	asJSON := cmd.Flags().Bool("json", false, "write JSON, with every alarm and device unless --limit is given")
	limit := cmd.Flags().Int("limit", plainRows, "list at most `N` alarms and N devices; 0 lists all")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := status.Query{Limit: *limit}
		if query.Limit < 0 {
			return usageError(errors.New("--limit cannot be negative"))
		}
		if *asJSON && !cmd.Flags().Changed("limit") {
			query.Limit = 0
		}
		if len(args) > 0 {
			query.Device = args[0]
		}
		return showStatus(cmd, agentAt, query, *asJSON)
	}
	return cmd
}

func showStatus(cmd *cobra.Command, agentAt target, query status.Query, asJSON bool) error {
	ctx, out := cmd.Context(), cmd.OutOrStdout()
	return agentAt.reach(func(client control.Client) error {
		if asJSON {
			return client.CopyReport(ctx, query, out)
		}
		report, err := client.Report(ctx, query)
		if err != nil {
			return err
		}
		return report.WriteText(out)
	}, func(cfg *config.Config) error {
		report, err := agent.ReportStopped(ctx, cfg, query)
		if err != nil {
			return err
		}
		if asJSON {
			return report.WriteJSON(out)
		}
		return report.WriteText(out)
	})
}
