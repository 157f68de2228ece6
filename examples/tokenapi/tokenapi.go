// Package tokenapi is a run store over a vendor's HTTP API that pages only by its
// own tokens:
//
//	GET /runs?account=acme&workflow=&status=&page_token=
//	{"runs": [...], "next_page_token": "..."}
//
// The vendor lists newest first, with ties by id. It cannot start at a position, so
// the store keeps the vendor's token as a hint in the cursor. Without that, each
// page would read the list from its start.
package tokenapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Store lists the runs of the vendor at URL.
type Store struct {
	URL    string
	Client *http.Client
}

// A batch is one of the vendor's pages.
type batch struct {
	Runs []vendorRun `json:"runs"`
	Next string      `json:"next_page_token"`
}

type vendorRun struct {
	Account  tenant.ID     `json:"account"`
	ID       string        `json:"id"`
	Created  time.Time     `json:"created"`
	Workflow string        `json:"workflow"`
	Status   filter.Status `json:"status"`
}

var errToken = errors.New("the vendor does not know the page token")

// ListRuns implements [storage.Storage].
func (s Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	token, left := q.Hint, q.Limit
	b, err := s.fetch(ctx, q, token)
	if errors.Is(err, errToken) { // the hint has expired, but q.After still says where to go on
		token = ""
		b, err = s.fetch(ctx, q, token)
	}
	for ; err == nil; b, err = s.fetch(ctx, q, token) {
		for i, r := range b.Runs {
			run := storage.Run{ID: tenant.RunID{Tenant: r.Account, Opaque: r.ID}, CreatedAt: r.Created, WorkflowID: r.Workflow, Status: r.Status}
			if q.After != nil && run.Position().Compare(*q.After) >= 0 {
				continue
			}
			// What follows a run is in this batch, unless the run is its last.
			if i == len(b.Runs)-1 && b.Next != "" {
				token = b.Next
			}
			storage.SetHint(page, token)
			if left--; !page.Add(&run) || left == 0 {
				return nil
			}
		}
		if token = b.Next; token == "" {
			return nil
		}
	}
	return err
}

func (s Store) fetch(ctx context.Context, q storage.Query, token string) (b batch, err error) {
	params := url.Values{"account": {string(q.Tenant)}, "workflow": {q.Filter.WorkflowID}, "status": {string(q.Filter.Status())}, "page_token": {token}}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.URL+"/runs?"+params.Encode(), nil)
	if err != nil {
		return b, err
	}
	resp, err := s.Client.Do(req)
	if err != nil {
		return b, err
	}
	defer resp.Body.Close()
	switch resp.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(resp.Body).Decode(&b)
		return b, err
	case http.StatusGone:
		return b, errToken
	}
	return b, fmt.Errorf("the vendor answered %s", resp.Status)
}
