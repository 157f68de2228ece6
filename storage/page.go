package storage

// A Page receives the runs of one ListRuns call. It is for one goroutine, and
// only until that call returns. Its methods keep nothing that they are given,
// so a store can reuse one Run or buffer for every row.
//
// The engine's page can do more, through [Reach], [SetHint] and [TallyOf]. A
// wrapper that puts its own page in between turns those off, and so sees every
// run that is listed, found or counted.
type Page interface {
	// Add adds a run and reports whether the page wants more. A run's id,
	// creation time, workflow and status are enough. Its tenant must be read
	// from the row: copying it from the query would defeat the engine's check.
	//
	// A bad row costs that row alone, and the host is told. An unusable optional
	// member is left out and marked, a run with an unusable owner is listed as
	// damaged, and one with another unusable required member is skipped.
	Add(run *Run) (more bool)

	// AddEncoded is Add for the bytes that [Encode] returned. tieKey has the
	// meaning of Run.TieKey, so it is usually empty. Damaged bytes are skipped.
	AddEncoded(encoded []byte, tieKey string) (more bool)

	// Warn tells the host of a problem that does not stop the list. An error that
	// wraps [ErrSkipped] stands for a row that the store could not add, and that
	// does not count towards Query.Limit.
	Warn(err error)
}

// Reach tells page that all the runs up to and including p have been added, and
// reports whether to go on. A store whose next match may be far off searches in
// bounded steps and calls Reach after each. If it reports false, the store
// returns nil, and the caller gets a short page with a cursor at p.
//
// hidden says that p comes from a row which the caller must not learn of. Its
// time is then kept out of the answer.
func Reach(page Page, p Position, hidden bool) (more bool) {
	r, ok := page.(interface{ Reach(Position, bool) bool })
	return !ok || r.Reach(p, hidden)
}

// SetHint gives page a note, such as a backend's own page token, with which the
// store can resume beyond any run that it adds from now on. The note travels in
// the sealed cursor and comes back as Query.Hint. One of more than 512 bytes is
// dropped. Any may be lost or stale, or come from the store that a deploy has
// replaced, so a store ignores one that it cannot use: Query.After is the truth.
func SetHint(page Page, hint string) {
	if h, ok := page.(interface{ SetHint(string) }); ok {
		h.SetHint(hint)
	}
}

// TallyOf returns the tally to which a store may add the counts of a query's
// runs, in place of adding the runs to page. It is nil if the runs themselves are
// wanted. With a tally, Query.After is nil and Query.Limit does not apply.
func TallyOf(page Page) *Tally {
	if t, ok := page.(interface{ Tally() *Tally }); ok {
		return t.Tally()
	}
	return nil
}
