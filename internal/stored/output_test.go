package stored

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

func TestSortKeysKeepTheOrderOfTieKeys(t *testing.T) {
	tieKeys := []string{"\x00", "\x00\x00", " ", "!", "!00", `"`, "0", "0\x00", "0 ", "00", "~", "\x7f", "\x7f00", "é", "\xff"}
	require.True(t, slices.IsSorted(tieKeys))
	var keys []SortKey
	for _, tieKey := range tieKeys {
		key := NewSortKey(tieKey, "zzzzzzzzzzzzzzzz")
		assert.Equal(t, []string{tieKey, "zzzzzzzzzzzzzzzz"}, []string{key.TieKey(), key.ID()})
		assert.Regexp(t, `^[ -\x7f]+$`, key)
		keys = append(keys, key)
	}
	assert.True(t, slices.IsSorted(keys), "%q", keys)
	assert.Equal(t, SortKey("7!20\x7fff id"), NewSortKey("7 \xff", "id"))
	assert.Equal(t, SortKey("id"), NewSortKey("", "id"))
}

// A notingPage notes the runs that it is given, and each position. It ends at the first Reach.
type notingPage struct {
	storage.Page
	runs      []storage.Run
	positions []storage.Position
	reached   bool
}

func (p *notingPage) AddEncoded(encoded []byte, tieKey string) bool {
	run, _ := storage.Decode(encoded)
	run.TieKey = tieKey
	p.runs, p.positions = append(p.runs, run), append(p.positions, run.Position())
	return true
}

func (p *notingPage) Reach(at storage.Position, _ bool) bool {
	p.reached, p.positions = true, append(p.positions, at)
	return false
}

// listRows is a store's ListRuns over rows in the order of the query. It calls Reach by chance.
func listRows(t *testing.T, random *rand.Rand, rows []Row, q *storage.Query) *notingPage {
	page := new(notingPage)
	out := NewOutput(q, page)
	for _, row := range rows {
		key := row.Key(paging.ByCreation)
		if start := out.Start(); start != nil && (key.Compare(*start) == 0 || key.Compare(*start) < 0 == q.Ascending) {
			continue
		}
		var rec record.Record
		require.NoError(t, rec.Parse(row.Encoded))
		if !out.Add(&rec, row.SortKey) || random.IntN(4) == 0 && !out.Reach(key) {
			return page
		}
	}
	out.End()
	return page
}

func TestAWalkListsEachRunOnceWhateverItsTieKey(t *testing.T) {
	id := func(i int) string { return fmt.Sprintf("run-%012d", i) }
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 25))
		runs, sharing := make([]storage.Run, 8), map[storage.Position]int{}
		for i := range runs {
			runs[i] = storage.Run{
				ID: tenant.RunID{Tenant: "acme", Opaque: id(i)}, CreatedAt: time.Unix(1+random.Int64N(2), 0),
				TieKey:     []string{"", "", "7", "7", "8", "\x00", id(random.IntN(8))}[random.IntN(7)],
				WorkflowID: "build", Status: filter.Running, Owner: storage.Owner{Subject: storage.LegacySubject()},
			}
			sharing[runs[i].Position()]++
		}
		batch, err := Runs(runs)
		require.NoError(t, err)
		q, rows, sign := storage.Query{Ascending: seed%2 == 0, Limit: 1 + random.IntN(3)}, batch.Rows, 1
		if !q.Ascending {
			sign = -1
		}
		slices.SortFunc(rows, func(a, b Row) int { return sign * a.Key(paging.ByCreation).Compare(b.Key(paging.ByCreation)) })

		var listed []storage.Run
		for more := true; more; {
			page := listRows(t, random, rows, &q)
			require.LessOrEqual(t, len(page.runs), q.Limit)
			for _, p := range page.positions {
				require.True(t, q.After == nil || sign*p.Compare(*q.After) >= 0, "seed %d: %q comes before %q", seed, p, q.After)
				q.After = &p
			}
			listed, more = append(listed, page.runs...), page.reached || len(page.runs) == q.Limit
		}
		require.Len(t, listed, len(rows), "seed %d", seed)
		for i, run := range listed {
			require.Equal(t, rows[i].ID, run.ID, "seed %d", seed)
			require.True(t, i == 0 || sign*run.Position().Compare(listed[i-1].Position()) > 0, "seed %d", seed)
			if own := runs[rows[i].Index].Position(); sharing[own] == 1 {
				require.Equal(t, own.TieKey, cmp.Or(run.TieKey, run.ID.Opaque), "seed %d: a run that is alone keeps its position", seed)
			}
		}
	}
}
