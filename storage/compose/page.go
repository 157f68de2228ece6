package compose

import (
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// add hands a record to any page.
func add(page storage.Page, rec *record.Record, tieKey string) (more bool) {
	if own, ok := page.(paging.Page); ok {
		return own.AddRecord(rec, tieKey)
	}
	return page.AddEncoded(rec.Bytes(), tieKey)
}

// forPage returns q as the stores beneath may obey it. A host's own page sees
// whole runs.
func forPage(q storage.Query, page storage.Page) storage.Query {
	if _, ok := page.(paging.Page); !ok {
		q.Drop, q.MaxBytes, q.Deadline = 0, 0, time.Time{}
	}
	return q
}

// startOf returns the place at which q begins.
func startOf(q *storage.Query) paging.Place {
	if q.After == nil {
		return paging.Place{}
	}
	return paging.Place{After: *q.After, Hint: q.Hint}
}
