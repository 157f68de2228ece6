package memory_test

import (
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// The kit tests CountRuns only of a store that has it.
var _ storage.Counter = (*memory.Store)(nil)
