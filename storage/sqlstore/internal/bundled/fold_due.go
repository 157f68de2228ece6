package bundled

import (
	"database/sql"
	"math"
	"math/rand/v2"
	"sync"

	"github.com/listruns/listruns/tenant"
)

const (
	// foldEvery is how many runs of a tenant are written, on average, between two folds.
	// Chance decides, so that processes need not agree on anything.
	foldEvery = 256

	// foldBatch is the most changes that a write folds besides its own.
	foldBatch = 4096
)

// A dueFold asks for some of a tenant's pending changes to be folded.
type dueFold struct {
	tenant tenant.ID
	limit  int // about the most changes to take

	// maxRebuild is the most runs for which to build counts that are missing.
	maxRebuild int

	// from is the least value of the flavor's changeOrder to take.
	from int64
}

func newDueFold(owner tenant.ID, limit int) dueFold {
	return dueFold{tenant: owner, limit: limit, maxRebuild: 4 * limit, from: math.MinInt64}
}

// wrote notes that some runs of a tenant have changed.
func (w *Writer) wrote(owner tenant.ID, runs int) {
	if rand.IntN(foldEvery) < runs || w.tables.folds.isBehind(owner) {
		w.due = append(w.due, newDueFold(owner, foldBatch+2*runs))
	}
}

// foldState is what a process remembers of its folds. Forgetting any of it costs only time.
type foldState struct {
	mu sync.Mutex

	// behind holds the tenants of which a fold has left work. Each write takes some more.
	behind map[tenant.ID]bool

	// bookmarks say how far a host's transaction has folded. PostgreSQL keeps the rows that an
	// open transaction has deleted, so each fold of a long backfill would visit all before it.
	bookmarks map[bookmarkKey]int64
}

type bookmarkKey struct {
	tx     *sql.Tx
	tenant tenant.ID
}

// maxRemembered bounds each map of a foldState.
const maxRemembered = 1024

func (s *foldState) isBehind(owner tenant.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.behind[owner]
}

func (s *foldState) setBehind(owner tenant.ID, behind bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !behind {
		delete(s.behind, owner)
		return
	}
	if s.behind == nil || len(s.behind) >= maxRemembered {
		s.behind = map[tenant.ID]bool{}
	}
	s.behind[owner] = true
}

func (s *foldState) bookmark(key bookmarkKey) int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	if from, ok := s.bookmarks[key]; ok {
		return from
	}
	return math.MinInt64
}

func (s *foldState) setBookmark(key bookmarkKey, from int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bookmarks == nil || len(s.bookmarks) >= maxRemembered {
		s.bookmarks = map[bookmarkKey]int64{}
	}
	s.bookmarks[key] = from
}
