package faults_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/hosttest"
)

func TestPruneUnderLoad(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		const pruned = 70
		s := newSite(t, store)
		host, token := s.Serve(t), s.Key(t, "globex")
		l := startLoad(t, s, host)
		const list = "/host/example/runs?order=oldest&limit=1"
		next := list + "&cursor=" + host.Get(t, list, token).JSON(t)["nextCursor"].(string)

		assert.Equal(t, fmt.Sprintf("deleted %d runs\n", pruned),
			s.Must(t, "prune", "--tenant", "globex", "--before", created(pruned).Format(time.RFC3339)))
		page := host.Get(t, next, token)
		require.Equal(t, http.StatusOK, page.Status)
		assert.Contains(t, string(page.Body), "globex/"+opaque(pruned), "the cursor of a deleted run leads to the first that is left")
		l.verify()
	})
}
