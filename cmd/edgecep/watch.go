package main

import (
	"context"

	"github.com/spf13/cobra"

	"edgecep/internal/agent"
	"edgecep/internal/config"
	"edgecep/internal/discover"
)

func newWatchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch",
		Short: "Show live readings as the configuration decodes them",
		Long: `Watch prints each reading that arrives, and why a message gave none. It listens to every
topic, so that it can name those which no input takes. It has a clean session of its own,
publishes nothing and opens no state, so a running agent is not disturbed.`,
		Example: `  edgecep watch -c site.toml
  edgecep watch --device 'freezer-*' --for 1m
  edgecep watch --topic 'zigbee2mqtt/#'`,
		Args: onlyFlags,
	}
	path := configFlag(cmd)
	device := cmd.Flags().String("device", "*", "show only the readings of devices that match `PATTERN`")
	topics := cmd.Flags().StringArray("topic", nil, "listen only to this MQTT `FILTER` (repeatable)")
	period := cmd.Flags().Duration("for", 0, "stop after this long (default: at Ctrl-C)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(*path, config.Options{})
		if err != nil {
			return err
		}
		if err := cfg.RequireInputs(); err != nil {
			return usageError(err)
		}
		ctx := cmd.Context()
		if *period > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, *period)
			defer cancel()
		}
		watcher := discover.NewWatcher(cfg, cmd.OutOrStdout())
		watcher.Device = *device
		return watcher.Watch(ctx, agent.Broker(cfg), *topics, cmd.ErrOrStderr())
	}
	return cmd
}
