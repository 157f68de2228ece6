package ui_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// asStored is a host's own store, which lists its runs with whatever times they have.
type asStored []storage.Run

func (runs asStored) ListRuns(_ context.Context, q storage.Query, page storage.Page) error {
	for i := range runs {
		beyond := q.After == nil || runs[i].CreatedAt.Before(q.After.CreatedAt)
		if beyond && !page.Add(&runs[i]) {
			break
		}
	}
	return nil
}

func TestARunShowsOnlyTheTimesThatItHas(t *testing.T) {
	again := newRun(0, 49*time.Hour) // it has kept the finish time of its failed try
	again.Status, again.StartedAt, again.CompletedAt = filter.Running, again.CreatedAt, again.CreatedAt.Add(40*time.Second)
	withdrawn := newRun(1, 50*time.Hour)
	withdrawn.Status, withdrawn.CompletedAt = filter.Cancelled, withdrawn.CreatedAt.Add(5*time.Hour)
	stopped := newRun(2, 51*time.Hour)
	stopped.Status, stopped.StartedAt = filter.Cancelled, stopped.CreatedAt.Add(time.Minute)
	store := inMemory(t)
	store.Storage = asStored{again, withdrawn, stopped, newRun(3, 52*time.Hour)}

	b := newTab(t, serve(t, store, nil).url)
	b.open("")
	b.see("th.time", "Created")
	assert.Equal(t, []string{"2d 01h", "", "30s", "1m 30s"}, eval[[]string](b, `[...document.querySelectorAll("td.duration")].map(td => td.textContent)`))
	b.open("?run=" + id(0))
	b.see("#facts dt", "Created", "Started", "Duration", "Started by")
	b.open("?run=" + id(1))
	b.see("#facts dt", "Created", "Finished", "Started by")
}
