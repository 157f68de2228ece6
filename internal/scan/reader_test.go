package scan

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// rows is a store with a letter for each row, newest first: m matches the tests' filter,
// and - does not. The others cannot be listed: s has an impossible status, i has no id, and
// w is one that the store can only warn of.
type rows string

func (s rows) ListRuns(_ context.Context, q storage.Query, page storage.Page) error {
	left := q.Limit
	for i, letter := range s {
		run := storage.Run{
			ID:        tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("%016d", i)},
			CreatedAt: noon.Add(-time.Duration(i) * time.Second), WorkflowID: "build", Status: filter.Failed,
		}
		if q.After != nil && run.Position().Compare(*q.After) >= 0 {
			continue
		}
		switch letter {
		case 'm':
			run.Tags = []string{"match"}
		case 's':
			run.Status = "lost"
		case 'i':
			run.ID.Opaque = ""
		case 'w':
			page.Warn(storage.ErrSkipped)
			continue
		}
		left--
		if !page.Add(&run) || left == 0 {
			break
		}
	}
	return nil
}

func matches(store rows) Plan {
	return Split(List{Tenant: "acme", Terms: filter.Terms{filter.Label{Name: "tag", Any: true}}}, store, new(storage.Features))
}

func TestEachRowIsToldOfOnceHoweverOftenTheStoreIsAsked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		letters, want := make([]byte, random.IntN(40)), map[string]int{}
		for i := range letters {
			letters[i] = "m-siw"[random.IntN(5)]
			if letters[i] == 'm' {
				want["matches"]++
			} else if letters[i] != '-' {
				want["skipped"]++
			}
		}
		got := map[string]int{}
		var r Reader
		r.Begin(matches(rows(letters)), paging.Place{})
		end, err := r.Read(t.Context(), Options{
			Rows: 1 + random.IntN(3),
			Take: func(*Row) bool {
				got["matches"]++
				return true
			},
			Warn: func(err error) {
				if errors.Is(err, storage.ErrSkipped) {
					got["skipped"]++
				}
			},
		})
		require.NoError(t, err)
		require.Equal(t, Exhausted, end)
		require.Equal(t, want, got, "%s", letters)
	}
}

func TestAReadThatIsLateStillMakesProgress(t *testing.T) {
	var from paging.Place
	var ends []End
	for found := 0; found < 2; {
		var r Reader
		r.Begin(matches("m-i-m"), from)
		end, err := r.Read(t.Context(), Options{Rows: 1, Deadline: noon, Take: func(*Row) bool {
			found++
			return false
		}})
		require.NoError(t, err)
		from, ends = r.Place(), append(ends, end)
	}
	require.Equal(t, []End{Satisfied, Late, Late, Satisfied}, ends)
}
