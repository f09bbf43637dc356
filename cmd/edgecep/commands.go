package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "edgecep",
		Short: "Watch MQTT sensor readings for patterns and publish alerts",
		Long: `edgecep watches MQTT sensor readings for patterns and publishes alerts.

Exit status: 0 success, 1 failure while running, 2 bad configuration or usage.`,
		Example: `  edgecep demo                 # see it work, with nothing to install
  edgecep init                 # write a configuration from what a broker carries
  edgecep check -c site.toml   # find its mistakes
  edgecep run -c site.toml     # start the agent`,
		Version:       version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newInitCommand(),
		newCheckCommand(),
		newTestCommand(),
		newReplayCommand(),
		newWatchCommand(),
		newDemoCommand(),
		newStatusCommand(),
		newAckCommand(),
		newMuteCommand(),
		newUnmuteCommand(),
		newForgetCommand(),
		newLogLevelCommand(),
		newRunCommand(),
		newVersionCommand(),
	)
	return root
}

// configFlag adds -c to cmd.
func configFlag(cmd *cobra.Command) *string {
	path := cmd.Flags().StringP("config", "c", defaultConfigPath(), "the configuration `FILE`")
	_ = cmd.MarkFlagFilename("config", "toml")
	return path
}

// defaultConfigPath prefers the current folder's file to the one that the package installs.
func defaultConfigPath() string {
	const local, installed = "edgecep.toml", "/etc/edgecep/edgecep.toml"
	if _, err := os.Stat(local); err != nil {
		if _, err := os.Stat(installed); err == nil {
			return installed
		}
	}
	return local
}

// onlyFlags is the Args of a command that takes its configuration with -c, and nothing else.
func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments; to name the configuration, write -c %s", cmd.Name(), args[0])
	}
	return nil
}

// setFlag adds --set to cmd, for config.Options.Set.
func setFlag(cmd *cobra.Command) *[]string {
	return cmd.Flags().StringArray("set", nil, "give a threshold another default, as `NAME=VALUE` (repeatable)")
}
