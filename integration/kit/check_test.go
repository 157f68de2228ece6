package kit

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/storagetest/report"
)

func check(t *testing.T, token, other string, args ...string) hosttest.Result {
	cmd := hosttest.Command(t, append([]string{"check"}, args...)...)
	cmd.Env = append(os.Environ(), "RUNLIST_TOKEN="+token, "RUNLIST_OTHER_TOKEN="+other)
	return hosttest.Run(t, cmd)
}

// sampleRuns returns more runs than a page holds, with many of one instant.
func sampleRuns(tenant string) string {
	var b strings.Builder
	for i := range 130 {
		fmt.Fprintf(&b, `{"runId":"%[1]s/run-%012[2]d","createdAt":"2020-01-01T00:00:%02[3]dZ","workflowId":%[4]q,"status":%[5]q,`+
			`"owner":{"tenant":%[1]q,"subject":{"issuer":"urn:example","subjectId":"ci","tenant":%[1]q,"lane":"api-key","kind":"user"}}}`+"\n",
			tenant, i, i/5, []string{"build", "deploy"}[i%2], []string{"completed", "failed", "running"}[i%3])
	}
	return b.String()
}

func TestCheckCommand(t *testing.T) {
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		store.Must(t, "migrate")
		store.Import(t, sampleRuns("acme")+sampleRuns("globex"))
		acme, globex, url := store.Key(t, "acme"), store.Key(t, "globex"), store.Serve(t).URL
		count := func() int { return strings.Count(store.Must(t, "export", "--tenant", "acme"), "\n") }

		t.Run("reads only", func(t *testing.T) {
			r := check(t, acme+"\r\n", "", "--url", url+"/")
			require.Zero(t, r.Exit, r.Stdout+r.Stderr)
			assert.Contains(t, r.Stdout, "PASS paging/no_gaps\n")
			assert.Contains(t, r.Stdout, "SKIP list/created: the check may not create runs\n")
			assert.Contains(t, r.Stdout, " 0 failed, ")
			assert.Equal(t, 130, count())
		})
		t.Run("everything", func(t *testing.T) {
			r := check(t, acme, globex, "--url", url, "--create", "build, deploy", "--json")
			require.Zero(t, r.Exit, r.Stdout+r.Stderr)
			var results report.Report
			require.NoError(t, json.Unmarshal([]byte(r.Stdout), &results))
			assert.Equal(t, []string{"discovery/not_advertised", "filter/unadvertised"}, results.Rules(report.Skip))
			assert.Len(t, results.Rules(report.Pass), len(results)-2)
			assert.Equal(t, 136, count())
		})
		t.Run("two tokens of one tenant", func(t *testing.T) {
			r := check(t, acme, store.Key(t, "acme"), "--url", url)
			assert.Equal(t, 1, r.Exit)
			assert.Contains(t, r.Stdout, "FAIL tenant/other\n")
			assert.Contains(t, r.Stderr, "the check failed: tenant/other")
			assert.NotContains(t, r.Stdout+r.Stderr, acme)
		})
		t.Run("a token that may not create", func(t *testing.T) {
			r := check(t, store.Key(t, "acme", "--scopes", "runs:read"), "", "--url", url, "--create", "build")
			assert.Equal(t, 1, r.Exit)
			assert.Contains(t, r.Stdout, "likely cause: the token lacks the scope runs:create")
		})
	})
}

func TestCheckUsage(t *testing.T) {
	for want, r := range map[string]hosttest.Result{
		"--url is required":    check(t, "token", ""),
		"set RUNLIST_TOKEN":    check(t, "", "", "--url", "unused"),
		"must start with http": check(t, "token", "", "--url", "no-scheme"),
	} {
		assert.Equal(t, 64, r.Exit, want)
		assert.Contains(t, r.Stderr, want)
		assert.Empty(t, r.Stdout)
	}
}
