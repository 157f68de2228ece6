package ui_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

func TestEachStateSaysWhatToDo(t *testing.T) {
	var trouble atomic.Value
	s := serve(t, hook(t, func(q storage.Query, page storage.Page) error {
		switch trouble.Load() {
		case "down":
			return errDown
		case "counts":
			if q.Limit != 51 {
				return errDown
			}
		case "skipped":
			page.Warn(fmt.Errorf("row 7: %w", storage.ErrSkipped))
		case "breach":
			stranger := newRun(999, -time.Hour)
			stranger.ID.Tenant = "globex"
			page.Add(&stranger)
		}
		return nil
	}), history()[:3])
	b := newTab(t, s.url)
	for _, c := range []struct {
		address, trouble string
		refusal          error
		status           int
		want             string
	}{
		{"?status=cancelled", "", nil, http.StatusOK, `No runs match\|.*\|Clear all filters`},
		{"", "", runlist.ErrUnauthenticated, http.StatusUnauthorized, `You are signed out\|Sign in to this site`},
		{"", "", runlist.ErrForbidden, http.StatusForbidden, `You may not see these runs\|Ask an administrator`},
		{"", "", &runlist.RateLimit{}, http.StatusTooManyRequests, `Too many requests\|.*\|Try again`},
		{"?status=done", "", nil, http.StatusBadRequest, `status "done" is not one of pending.*\|Show all runs`},
		{"?last=2h", "", nil, http.StatusBadRequest, `last "2h" is not one of 15m`},
		{"?order=oldest", "", nil, http.StatusBadRequest, `does not support the order oldest`},
		{"", "down", nil, http.StatusServiceUnavailable, `The runs cannot be reached\|.*\|Try again`},
		{"", "breach", nil, http.StatusInternalServerError, `The runs cannot be shown\|.*in its log`},
		{"", "counts", nil, http.StatusOK, `could not be counted.*list below is not affected`},
		{"", "skipped", nil, http.StatusOK, `1 stored run could not be read.*Tell whoever`},
		{"?workflowId=export&cursor=old", "", nil, http.StatusBadRequest, `has expired\|.*\|Go to the first page`},
	} {
		trouble.Store(c.trouble)
		s.refuse(c.refusal)
		assert.Equal(t, c.status, b.open(c.address), c.want)
		assert.Regexp(t, c.want, b.text(".notice :is(h2, p, a), .banner"))
		assert.NotRegexp(t, "hunter2|globex", b.text("body"))
	}
	b.follow(".notice a", "first page")
	b.seeRows(id(1))
	assert.Contains(t, s.logged(), "hunter2")
}
