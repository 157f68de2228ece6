package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/storagetest/endpoint"
	"github.com/listruns/listruns/storagetest/report"
)

func checkCommand() *cobra.Command {
	var config endpoint.Config
	var format string
	cmd := &cobra.Command{
		Use:   "check --url ROOT",
		Short: "Test a running host's GET /runs",
		Long: `Check tests GET /runs of any OpenWOP host from outside, and prints the outcome
of each rule. It only reads, unless --create is given.

The bearer token comes from RUNLIST_TOKEN. With a token of another tenant in
RUNLIST_OTHER_TOKEN, it also tests that tenants are kept apart.`,
		Example: `  listruns check --url https://host.example
  listruns check --url http://127.0.0.1:8080 --create build,deploy --format json`,
		RunE: func(cmd *cobra.Command, _ []string) error { return check(cmd, config, format) },
	}
	flags := cmd.Flags()
	flags.StringVar(&config.URL, "url", "", "the `URL` of the API's root, below which /runs lies")
	flags.StringSliceVar(&config.Create, "create", nil, "start up to ten runs of these `workflows`, which lets more rules be tested")
	flags.DurationVar(&config.Wait, "wait", 5*time.Second, "how long a new run may take to appear")
	flags.StringVar(&format, "format", "table", "the `format`: table or json")
	flags.BoolFunc("json", "the same as --format json", func(string) error { return flags.Set("format", "json") })
	suggest(cmd, "format", "table", "json")
	return cmd
}

func check(cmd *cobra.Command, config endpoint.Config, format string) error {
	config.Token, config.OtherToken = token(envToken), token(envOtherToken)
	config.URL = strings.TrimSuffix(strings.TrimSuffix(config.URL, "/"), "/runs")
	switch err := refuseLink(config.URL); {
	case err != nil:
		return err
	case format != "table" && format != "json":
		return usagef("--format %q is not table or json", format)
	case config.URL == "":
		return usagef("give the host's address in --url")
	case config.Token == "":
		return usagef("set %s to a bearer token with the scope runs:read", envToken)
	}
	results, err := endpoint.Check(cmd.Context(), config)
	if err != nil {
		return usageError{errors.New(strings.TrimPrefix(err.Error(), "endpoint: "))}
	} else if err := cmd.Context().Err(); err != nil {
		return err
	}
	if format == "json" {
		err = writeJSON(cmd.OutOrStdout(), results)
	} else {
		_, err = fmt.Fprintln(cmd.OutOrStdout(), terminal.Lines(results.String()))
	}
	if failed := results.Rules(report.Fail); len(failed) > 0 {
		return fmt.Errorf("the check failed: %s", strings.Join(failed, ", "))
	}
	return err
}
