package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/listruns/listruns/runlist/ui"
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
		// The tokens are new at each start, since only their hashes are kept.
		var tokens []string
		for _, t := range demoTenants {
			token, err := h.createKey(ctx, t, operator(t), defaultScopes+","+scopeOperate)
			if err != nil {
				return err
			}
			tokens = append(tokens, token)
		}
		engine := &simulator{host: h}
		ctx, stop := context.WithCancel(ctx)
		var working sync.WaitGroup
		working.Go(func() { engine.work(ctx) })
		defer working.Wait()
		defer stop()
		routes := h.routes(ui.Config{Actions: engine.actions(), Sections: h.demoSections()})
		// Only the demo has a link that signs in: a real host keeps secrets out of URLs.
		link := pagePath + "demo/" + rand.Text()
		routes.HandleFunc("GET "+link, func(w http.ResponseWriter, r *http.Request) { h.signIn(w, r, tokens[0]) })
		return serve(ctx, *addr, routes, func(url string) {
			printTour(url, tokens)
			fmt.Printf("\n# The runs page, signed in. Something went wrong two days ago; what, and where? Then retry what failed.\n%s%s\n", url, link)
			fmt.Printf("\nThe store is %s; the command \"audit --store %[1]s --tenant acme\" shows who read the history. Stop with Ctrl-C.\n", store)
		})
	}
}

// printTour prints requests to paste.
func printTour(url string, tokens []string) {
	week := time.Now().UTC().AddDate(0, 0, -6).Format(time.DateOnly)
	for _, step := range []struct{ title, token, path string }{
		{"The newest runs of the tenant acme; add &cursor=<nextCursor> for the next page", tokens[0], "/runs?limit=3"},
		{"Its failed deployments", tokens[0], "/runs?workflowId=deploy&status=failed&limit=3"},
		{"Another tenant sees only its own runs", tokens[1], "/runs?limit=3"},
		{"Browse: a label, a search, lighter rows and a total", tokens[0], "/host/example/runs?label=region:eu-west&q=gateway&fields=error&count=true&limit=3"},
		{"The summary: this week's failures by cause and by day", tokens[0], "/host/example/runs/summary?status=failed&by=label:error&bucket=day&since=" + week},
		{"The history of one workflow; each read is audited", tokens[0], "/api/v3/projects/acme/packages/reports/workflows/daily/runs?limit=3"},
	} {
		fmt.Printf("\n# %s\ncurl -H 'Authorization: Bearer %s' '%s%s'\n", step.title, step.token, url, step.path)
	}
}
