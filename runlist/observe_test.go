package runlist_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// warningHost's store warns of what warnings returns for the n'th request.
func warningHost(t *testing.T, warnings func(n int) []error) *host {
	n := 0
	return newHost(t, storeFunc(func(_ context.Context, _ storage.Query, page storage.Page) error {
		n++
		for _, warning := range warnings(n) {
			page.Warn(warning)
		}
		return nil
	}), runlist.Config{})
}

// pollFor asks for a page every five seconds, as an open runs page does, and
// returns the lines that were logged meanwhile.
func (h *host) pollFor(d time.Duration) []string {
	h.log.Reset()
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(5 * time.Second) {
		h.get("")
	}
	return strings.FieldsFunc(h.log.String(), func(r rune) bool { return r == '\n' })
}

func TestEachConditionIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := warningHost(t, func(n int) []error {
			return []error{
				fmt.Errorf(`row "%d": workflow: it is NULL`, n), // of a new row each time
				fmt.Errorf(`row "%d": status: %q is not mapped`, n, []string{"held", "lost"}[n%2]),
				fmt.Errorf(`%w: row "7": time: it is NULL`, storage.ErrSkipped),
				fmt.Errorf(`%w: row "8": time: it is NULL`, storage.ErrSkipped),
			}
		})
		lines := h.pollFor(2 * time.Hour)
		assert.Len(t, lines, 5)
		for _, text := range []string{"workflow: it is NULL", "held", "lost", `row \"7\": time`, `row \"8\": time`} {
			assert.Contains(t, strings.Join(lines, "\n"), text)
		}
		assert.Len(t, h.lastEvent().Warnings, 4, "Observe still gets them all")
	})
}

func TestEndlessConditionsAreLoggedHourly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := warningHost(t, func(n int) []error { return []error{fmt.Errorf("job %d is odd", n)} })
		assert.Len(t, h.pollFor(time.Minute), 10)
		assert.Len(t, h.pollFor(2*time.Hour), 990)
		assert.Len(t, h.pollFor(3*time.Hour), 3)
	})
}
