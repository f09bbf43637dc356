package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"edgecep/detect/words"
	"edgecep/internal/config"
	"edgecep/internal/term"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Find the mistakes in a configuration, and say its rules in plain words",
		Long: `Check a configuration and the files that it includes. Every error and warning goes to standard
error with its file and line; an error gives exit status 2. A sound configuration's rules are
said back in plain words, with the fields that they read.`,
		Example: `  edgecep check -c site.toml
  edgecep check -c site.toml --skip-secrets   # away from the gateway's password and certificates`,
		Args: onlyFlags,
	}
	path, set := configFlag(cmd), setFlag(cmd)
	skipSecrets := cmd.Flags().Bool("skip-secrets", false, "do not look for the password and certificates")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(*path, config.Options{Set: *set, SkipSecrets: *skipSecrets})
		if err != nil {
			return err
		}
		warnings := append(cfg.Warnings, gapsIn(cfg)...)
		printProblems(cmd.ErrOrStderr(), warnings)
		out := cmd.OutOrStdout()
		printRules(out, cfg)
		_, err = fmt.Fprintf(out, "%s is valid: %s, %s, %s, %s.\n", term.Safe(cfg.Path),
			words.Count(len(cfg.Inputs), "input"), words.Count(len(cfg.Engine.Rules), "rule"), words.Count(len(cfg.Tests), "test"), words.Count(len(warnings), "warning"))
		return err
	}
	return cmd
}

// gapsIn warns of what only some commands can do without.
func gapsIn(cfg *config.Config) []config.Problem {
	var gaps []config.Problem
	warn := func(text string) {
		gaps = append(gaps, config.Problem{Position: config.Position{File: cfg.Path}, Text: text, Warning: true})
	}
	if len(cfg.Inputs) == 0 {
		warn("there is no [[input]]: that is enough for `test` and for replaying tables, but not for `run`")
	}
	if len(cfg.Engine.Rules) == 0 {
		warn("there is no [[rule]], so nothing will ever alert")
	}
	return gaps
}

func printRules(w io.Writer, cfg *config.Config) {
	style := term.StyleFor(w)
	for i := range cfg.Engine.Rules {
		rule := &cfg.Engine.Rules[i]
		fmt.Fprintf(w, "%s\n  %s\n", style.Paint(term.Bold, term.Safe(rule.Name)), term.Safe(cfg.Describe(rule)))
		if fields := cfg.FieldNames(rule.Reads()); len(fields) > 0 {
			fmt.Fprintf(w, "  %s\n", style.Paint(term.Dim, "Reads: "+term.Safe(strings.Join(fields, ", "))))
		}
		fmt.Fprintln(w)
	}
	if len(cfg.Engine.Thresholds) > 0 {
		fmt.Fprintln(w, style.Paint(term.Bold, "thresholds"))
		for _, threshold := range cfg.Engine.Thresholds {
			fmt.Fprintf(w, "  %s\n", term.Safe(cfg.DescribeThreshold(threshold)))
		}
		fmt.Fprintln(w)
	}
}
