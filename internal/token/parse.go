package token

import (
	"time"

	"github.com/listruns/listruns/filter"
)

// A reader takes values off the front of a sealed form.
type reader struct {
	rest  string
	short bool // it was asked for more than it had
}

func (r *reader) text(n int) (s string) {
	if n > len(r.rest) {
		r.short, n = true, len(r.rest)
	}
	s, r.rest = r.rest[:n], r.rest[n:]
	return s
}

func (r *reader) number(size int) (n int64) {
	for i, b := range []byte(r.text(size)) {
		n |= int64(b) << (8 * i)
	}
	return n
}

func (r *reader) time() time.Time { return time.Unix(r.number(8), r.number(4)).UTC() }

func parseState(b []byte) (s State, minted time.Time, ok bool) {
	r := reader{rest: string(b)}
	flags, statuses, workflowLen, tieLen := r.number(1), r.number(2), r.number(2), r.number(2)
	s.OldestFirst, s.Backward = flags&flagOldestFirst != 0, flags&flagBackward != 0
	minted, s.Place.After.CreatedAt = r.time(), r.time()
	var created filter.Created
	if flags&flagRange != 0 {
		created = filter.Created{Since: r.time(), Until: r.time()}
	}
	s.Terms = filter.Filter{WorkflowID: r.text(int(workflowLen)), Statuses: filter.StatusSet(statuses)}.Terms()
	s.Place.After.TieKey = r.text(int(tieLen))
	if flags&flagRange != 0 {
		s.Terms = append(s.Terms, created)
	}
	for r.rest != "" && r.rest[0] != tagEnd {
		tag := r.number(1)
		value := reader{rest: r.text(int(r.number(2)))}
		if !s.parseTagged(tag, &value) || value.short {
			return State{}, minted, false
		}
	}
	s.Terms = s.Terms.Normalize()
	return s, minted, !r.short
}
