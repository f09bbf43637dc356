package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"edgecep/internal/demo"
)

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See the agent work, with nothing to install",
		Long: `Run the agent, a loopback broker and simulated devices in one process, and show an
overheat, a low voltage and a match that survives a restart. Nothing is left behind.`,
		Example: `  edgecep demo
  edgecep demo --stay`,
		Args: cobra.NoArgs,
	}
	stay := cmd.Flags().Bool("stay", false, "keep running afterwards, for your own mosquitto_pub, init and watch")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		// A closed terminal or pipe must not leave the demo's files behind either.
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
		defer stop()
		signal.Ignore(syscall.SIGPIPE)
		return demo.Run(ctx, demo.Options{Out: cmd.OutOrStdout(), Log: cmd.ErrOrStderr(), Stay: *stay, Program: os.Args[0], Version: version})
	}
	return cmd
}
