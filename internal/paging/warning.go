package paging

import (
	"errors"
	"regexp"

	"github.com/listruns/listruns/storage"
)

// rowName matches how a warning names its row or run.
var rowName = regexp.MustCompile(`^(row|run) "([^"\\]|\\.)*"`)

// Condition returns what a store's warning says, for telling whether that has been
// said before. A run that is listed all the same stands for every run like it, of
// which a host may make new ones for ever, so its name is left out. A row that was
// skipped is missing from the list, and is a condition of its own.
func Condition(warning error) string {
	if errors.Is(warning, storage.ErrSkipped) {
		return warning.Error()
	}
	return rowName.ReplaceAllString(warning.Error(), "")
}
