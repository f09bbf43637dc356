package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"edgecep/detect/words"
	"edgecep/internal/config"
	"edgecep/internal/ruletest"
	"edgecep/internal/term"
)

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Run the [[test]] tables of a configuration",
		Long: `Run each [[test]] table on the agent's own engine, with no broker and no state file.
A test passes if exactly its alerts come; a failure shows the difference and gives exit status 1.

  [[test]]
  name = "three hot readings"
  readings = ["0s..20s every 10s boiler-1 temperature=81"]
  alerts = ["20s overheat boiler-1"]`,
		Example: `  edgecep test -c site.toml
  edgecep test -c site.toml --only freezer --set max_temp=85`,
		Args: onlyFlags,
	}
	path, set := configFlag(cmd), setFlag(cmd)
	only := cmd.Flags().String("only", "", "run just the tests whose name holds `TEXT`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(*path, config.Options{Set: *set, SkipSecrets: true})
		if err != nil {
			return err
		}
		printProblems(cmd.ErrOrStderr(), cfg.Warnings)
		tests := slices.DeleteFunc(slices.Clone(cfg.Tests), func(test config.Test) bool { return !strings.Contains(test.Name, *only) })
		switch {
		case len(cfg.Tests) == 0:
			return usageError(fmt.Errorf("%s has no [[test]] table; 'edgecep test --help' shows one", cfg.Path))
		case len(tests) == 0:
			return usageError(fmt.Errorf("no test's name holds %q", *only))
		}
		return runTests(cmd, cfg, tests)
	}
	return cmd
}

func runTests(cmd *cobra.Command, cfg *config.Config, tests []config.Test) error {
	out, failed := cmd.OutOrStdout(), 0
	for i := range tests {
		result, err := ruletest.Run(cmd.Context(), cfg, &tests[i])
		if err != nil {
			return err
		}
		fmt.Fprint(out, result.Format(term.StyleFor(out)))
		if !result.Passed() {
			failed++
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %s failed", failed, words.Count(len(tests), "test"))
	}
	_, err := fmt.Fprintf(out, "%s passed.\n", words.Count(len(tests), "test"))
	return err
}
