package compose

import (
	"encoding/binary"
	"time"

	"github.com/listruns/listruns/storage"
)

// A place is the last run of a part that a walk has passed, in the part's own
// terms, so that it can go on exactly there.
type place struct {
	storage.Position // zero if there is none
	hint             string
}

// hintFormat begins a merge's hint. For each part follow its place's time as
// seconds and nanoseconds, then its tie key and hint, each after its length.
const hintFormat = "\x00merge"

// setHint gives the page the place of each part.
func (w *walk) setHint() {
	hint := append(make([]byte, 0, 256), hintFormat...)
	for i := range w.batches {
		b := &w.batches[i]
		if r := b.last; r != nil {
			b.place, b.last = place{r.position(), r.hint}, nil
			if r.own > 0 {
				b.place.TieKey = b.place.TieKey[:r.own]
			}
		}
		p := &b.place
		hint = binary.BigEndian.AppendUint64(hint, uint64(p.CreatedAt.Unix()))
		hint = binary.BigEndian.AppendUint32(hint, uint32(p.CreatedAt.Nanosecond()))
		for _, text := range []string{p.TieKey, p.hint} {
			hint = append(binary.BigEndian.AppendUint16(hint, uint16(len(text))), text...)
		}
	}
	storage.SetHint(w.page, string(hint))
}

// readHint sets the place of each part, if hint is one of setHint's for as many.
func (w *walk) readHint(hint string) {
	ok := true
	next := func(n int) (field string) {
		if ok = ok && n <= len(hint); !ok {
			return string(make([]byte, 8))
		}
		field, hint = hint[:n], hint[n:]
		return field
	}
	text := func() string { return next(int(binary.BigEndian.Uint16([]byte(next(2))))) }
	ok = next(len(hintFormat)) == hintFormat
	for i := range w.batches {
		seconds, nanos := binary.BigEndian.Uint64([]byte(next(8))), binary.BigEndian.Uint32([]byte(next(4)))
		p := place{storage.Position{CreatedAt: time.Unix(int64(seconds), int64(nanos)).UTC(), TieKey: text()}, text()}
		w.batches[i].place = p
		// Under a later time the place would skip runs.
		ok = ok && (p.TieKey == "" || w.compare(key{time: p.CreatedAt}, key{time: w.after.time}) <= 0)
	}
	for i := 0; i < len(w.batches) && (!ok || hint != ""); i++ {
		w.batches[i].place = place{}
	}
}
