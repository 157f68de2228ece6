package storagetest

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// keptMembers returns the members that the kit writes, given Harness.Members. The
// workflow's name needs no declaration. Labels that came with storage.AllMembers, as
// the name shows, are asked only of a store whose features speak of labels.
func keptMembers(declared storage.Members, features *storage.Features) storage.Members {
	kept := declared & droppable
	fromAll := kept != declared
	hasLabels := features.Terms&filter.ByLabel != 0 || len(features.Labels) > 0
	if fromAll && !hasLabels {
		kept &^= storage.MemberLabels
	}
	return kept
}
