package peek

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
)

// Problems are the reasons that an engine could not list rows whole.
type Problems struct {
	Warn func(problem string) // is told once of each

	mu       sync.Mutex
	warned   map[string]bool
	unmapped []string // what was wrong with each status that the mapping lacks
}

// Observe is for [runlist.Config.Observe].
func (p *Problems) Observe(_ context.Context, ev runlist.Event) {
	const most = 200
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.warned == nil {
		p.warned = map[string]bool{}
	}
	for _, warning := range ev.Warnings {
		condition := paging.Condition(warning)
		row, _ := errors.AsType[*sqlstore.RowError](warning)
		isStatus := row != nil && row.Cause == sqlstore.CauseStatus
		if isStatus {
			condition = row.Err.Error() // which names the value
		}
		if p.warned[condition] || len(p.warned) == most {
			continue
		}
		p.warned[condition] = true
		if isStatus {
			p.unmapped = append(p.unmapped, condition)
		}
		text := warning.Error()
		if row != nil && row.Cause == sqlstore.CauseTime {
			text += "; --time-layout, --time-unit and --zone say how times are stored"
		}
		p.Warn(text)
		if len(p.warned) == most {
			p.Warn("further problems are not shown")
		}
	}
}

// notice tells a viewer of the statuses that the mapping lacks, if any has been met.
func (p *Problems) notice(listedAs string) string {
	const most = 5
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unmapped == nil {
		return ""
	}
	return fmt.Sprintf("Some runs are listed as %s because their status is unknown: %s. To say what it means, start listruns peek with --statuses STORED=STATUS.",
		listedAs, strings.Join(p.unmapped[:min(len(p.unmapped), most)], "; "))
}
