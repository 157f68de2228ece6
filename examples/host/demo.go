package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

func demoCommand(fs *flag.FlagSet) action {
	addr := addrFlag(fs)
	return func(ctx context.Context, _ []string) error {
		if err := os.MkdirAll(".demo", 0o700); err != nil {
			return err
		}
		store := "sqlite:" + filepath.Join(".demo", "runs.db")
		if err := migrate(ctx, store); err != nil {
			return err
		}
		h, err := openHost(ctx, store)
		if err != nil {
			return err
		}
		defer h.close()
		if err := h.addSamples(ctx, time.Now()); err != nil {
			return err
		}
		return h.serve(ctx, *addr, func(url string) error { return h.printTour(ctx, url, store) })
	}
}

// printTour prints requests to paste. Its tokens are new at each start, since
// only their hashes are kept.
func (h *host) printTour(ctx context.Context, url, store string) error {
	var tokens []string
	for _, t := range demoTenants {
		token, err := h.createKey(ctx, t, operator(t), defaultScopes)
		if err != nil {
			return err
		}
		tokens = append(tokens, token)
	}
	for _, step := range []struct{ title, token, path string }{
		{"The newest runs of the tenant acme; add &cursor=<nextCursor> for the next page", tokens[0], "/runs?limit=3"},
		{"Its failed deployments", tokens[0], "/runs?workflowId=deploy&status=failed&limit=3"},
		{"Another tenant sees only its own runs", tokens[1], "/runs?limit=3"},
		{"Browse: two statuses, lighter rows and a total", tokens[0], "/host/example/runs?status=failed,cancelled&fields=error&count=true&limit=3"},
		{"The history of one workflow; each read is audited", tokens[0], "/api/v3/projects/acme/packages/reports/workflows/daily/runs?limit=3"},
	} {
		fmt.Printf("\n# %s\ncurl -H 'Authorization: Bearer %s' '%s%s'\n", step.title, step.token, url, step.path)
	}
	fmt.Printf("\nThe store is %s; the command \"audit --store %[1]s --tenant acme\" shows who read the history. Stop with Ctrl-C.\n", store)
	return nil
}
