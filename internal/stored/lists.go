package stored

import (
	"iter"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
)

// Indexes are those of a bundled store, each described by its keys. The one
// with [filter.ByFinished] is ordered by finish time, and the others by creation.
var Indexes = [...]filter.Fields{
	0,
	filter.ByWorkflow,
	filter.ByStatus,
	filter.ByWorkflow | filter.ByStatus,
	filter.ByLabel,
	filter.ByFinished,
}

// A List is the runs of a tenant that have the same values of an index's keys.
type List struct {
	Workflow string
	Status   filter.Status
	Label    filter.Pair
}

// Lists yields the lists of an index that hold the run.
func (r *Row) Lists(keys filter.Fields) iter.Seq[List] {
	return func(yield func(List) bool) {
		var l List
		if keys&filter.ByWorkflow != 0 {
			l.Workflow = r.WorkflowID
		}
		if keys&filter.ByStatus != 0 {
			l.Status = r.Status
		}
		if keys&filter.ByLabel != 0 {
			for _, l.Label = range r.Labels {
				if !yield(l) {
					return
				}
			}
		} else if keys&filter.ByFinished == 0 || !r.CompletedAt.IsZero() {
			yield(l)
		}
	}
}

// A Path is some lists of one index that together hold all the runs of a
// [Selection]. Only lists of a label can share a run.
type Path struct {
	Keys  filter.Fields
	Lists []List
	Range filter.Range // of the time that orders the index
}

// Sort returns the order of the path.
func (p *Path) Sort() paging.Sort { return IndexSort(p.Keys) }

// IndexSort returns the order of one of [Indexes].
func IndexSort(keys filter.Fields) paging.Sort {
	if keys&filter.ByFinished != 0 {
		return paging.ByFinish
	}
	return paging.ByCreation
}
