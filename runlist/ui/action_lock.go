package ui

import (
	"context"
	"sync"

	"github.com/listruns/listruns/tenant"
)

// runLocks make batches take turns at a run, so that the second reads what the first has
// made of it. Two batches of the same runs are bound to meet: the later one skips what
// has been done, and so catches up.
type runLocks struct {
	held sync.Map // from a tenant.RunID to a channel that is closed when the run is free
}

// lock waits until nobody else has a run, or ctx ends.
func (l *runLocks) lock(ctx context.Context, id tenant.RunID) (unlock func(), err error) {
	freed := make(chan struct{})
	for {
		other, taken := l.held.LoadOrStore(id, freed)
		if !taken {
			return func() {
				l.held.Delete(id)
				close(freed)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
