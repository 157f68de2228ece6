package paging

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// Applies reports whether a store with features f has declared a term.
func Applies(f *storage.Features, term filter.Term) bool {
	if term.Fields()&(f.Terms|(filter.ByWorkflow|filter.ByStatus)&^f.MissingFilters) == 0 {
		return false
	}
	switch t := term.(type) {
	case filter.StatusSet:
		return t.Len() == 1 || f.SeveralStatuses
	case filter.Label:
		return f.Labels == nil || slices.Contains(f.Labels, t.Name)
	}
	return true
}
