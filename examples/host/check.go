package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/listruns/listruns/storagetest/endpoint"
	"github.com/listruns/listruns/storagetest/report"
)

func checkCommand(fs *flag.FlagSet) action {
	var c endpoint.Config
	fs.StringVar(&c.URL, "url", "", "the `URL` of the API's root; the token is read from RUNLIST_TOKEN, and another tenant's, if any, from RUNLIST_OTHER_TOKEN"+required)
	fs.Func("create", "start up to ten runs of these `workflows`, separated by commas; without it the check only reads", func(s string) error {
		for workflow := range strings.SplitSeq(s, ",") {
			c.Create = append(c.Create, strings.TrimSpace(workflow))
		}
		return nil
	})
	fs.DurationVar(&c.Wait, "wait", 5*time.Second, "how long a new run may take to appear")
	asJSON := fs.Bool("json", false, "write the results as a JSON array")
	return func(ctx context.Context, _ []string) error {
		// Tokens are not flags, which other users of the machine can read.
		c.Token, c.OtherToken = strings.TrimSpace(os.Getenv("RUNLIST_TOKEN")), strings.TrimSpace(os.Getenv("RUNLIST_OTHER_TOKEN"))
		if c.Token == "" {
			return usageError("set RUNLIST_TOKEN to a bearer token with the scope runs:read")
		}
		results, err := endpoint.Check(ctx, c)
		if err != nil {
			return usageError(err.Error())
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if *asJSON {
			err = json.NewEncoder(os.Stdout).Encode(results)
		} else {
			_, err = fmt.Println(results)
		}
		if failed := results.Rules(report.Fail); err == nil && len(failed) > 0 {
			return fmt.Errorf("the check failed: %s", strings.Join(failed, ", "))
		}
		return err
	}
}
