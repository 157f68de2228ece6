package reply

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// A socket behaves as one of Linux does: it takes 4 MiB at once, and wakes a writer
// when its client has read a third of that.
type socket struct {
	http.ResponseWriter
	rate           int // at which the client reads, in bytes a second
	queued, copied int
	deadline       time.Time
}

func (s *socket) SetWriteDeadline(t time.Time) error {
	s.deadline = t
	return nil
}

func (s *socket) Write(p []byte) (int, error) {
	const buffer = 4 << 20
	if s.queued >= buffer {
		wait := buffer / 3 * time.Second / time.Duration(s.rate)
		if time.Now().Add(wait).After(s.deadline) {
			time.Sleep(time.Until(s.deadline))
			return 0, os.ErrDeadlineExceeded
		}
		time.Sleep(wait)
		s.queued -= buffer / 3
	}
	s.queued += len(p)
	s.copied += len(p)
	return len(p), nil
}

func TestALargeAnswerWaitsForASteadyReaderAlone(t *testing.T) {
	body := make([]byte, 32<<20)
	for name, c := range map[string]struct {
		rate         int
		writeTimeout time.Duration
		droppedAfter time.Duration // at the latest; zero if it gets the page
	}{
		"at 100 KiB/s":            {rate: 100 << 10},
		"at the slowest pace":     {rate: 13 << 10},
		"below that":              {rate: 12 << 10, droppedAfter: 15 * time.Minute},
		"that has all but ceased": {rate: 1, droppedAfter: 2 * time.Minute},
		"past the WriteTimeout":   {rate: 100 << 10, writeTimeout: time.Minute, droppedAfter: time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx := context.WithValue(t.Context(), http.ServerContextKey, &http.Server{WriteTimeout: c.writeTimeout})
			client, start := &socket{ResponseWriter: httptest.NewRecorder(), rate: c.rate}, time.Now()
			Write(client, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil), http.StatusOK, "text/plain", Header{"A", "b"}, body)
			assert.Equal(t, c.droppedAfter == 0, client.copied == len(body), name)
			if c.droppedAfter != 0 {
				assert.LessOrEqual(t, time.Since(start), c.droppedAfter, name)
			}
		})
	}
}

func TestAPausedAnswerHasNoDeadline(t *testing.T) {
	client := &socket{deadline: time.Now()}
	pacer := NewPacer(client, time.Minute)
	pacer.Pause()
	assert.Zero(t, client.deadline)
	pacer.Resume()
	assert.WithinDuration(t, time.Now().Add(time.Minute), client.deadline, 10*time.Second)
}
