package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"

	"github.com/listruns/listruns/integration/internal/dataset"
)

const (
	pageSize = 100

	// walkedPages is how many pages a contender serves in rotation, so that no cache holds the next one.
	walkedPages = 500
)

// pages is the task of serving pages of whole runs over HTTP, each from a cursor.
type pages struct {
	byLabel bool // those of browse under a label of half the runs, and not those of GET /runs
}

func (pages) peerLayouts(existing bool) []*layout {
	if existing {
		return []*layout{typedLayout}
	}
	return []*layout{snapshotLayout, riverLayout}
}

func (p pages) contenders(ctx context.Context, a *arena) ([]contender, error) {
	ours := pageServer{ourName, a.engine}
	if p.byLabel {
		ours.handler = a.engine.Browse()
	}
	peers, err := p.peers(ctx, a)
	if err != nil {
		return nil, err
	}
	var contenders []contender
	for _, s := range append([]pageServer{ours}, peers...) {
		c, err := p.contender(ctx, s)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.name, err)
		}
		contenders = append(contenders, c)
	}
	return contenders, nil
}

// A pageServer serves pages to the tenant in the bearer token.
type pageServer struct {
	name    string
	handler http.Handler
}

// contender walks the list by the server's own cursors, and then asks for those pages again in no
// order. Its answer is every twentieth page, which a run that was lost or repeated would shift.
func (p pages) contender(ctx context.Context, s pageServer) (contender, error) {
	query := url.Values{"limit": {strconv.Itoa(pageSize)}}
	if p.byLabel {
		query.Set("label", dataset.Branch+":"+dataset.Main)
	}
	var requests []*http.Request
	var sample [][]map[string]any
	for len(requests) < walkedPages {
		r := newRequest(ctx, query.Encode())
		w := httptest.NewRecorder()
		s.handler.ServeHTTP(w, r)
		var page pageOf[json.RawMessage]
		if err := json.Unmarshal(w.Body.Bytes(), &page); err != nil || w.Code != http.StatusOK {
			return contender{}, fmt.Errorf("status %d: %.300s", w.Code, w.Body)
		}
		if len(page.Runs) < pageSize {
			break
		}
		if len(requests)%20 == 0 {
			var decoded pageOf[map[string]any]
			if err := json.Unmarshal(w.Body.Bytes(), &decoded); err != nil {
				return contender{}, err
			}
			sample = append(sample, decoded.Runs)
		}
		requests = append(requests, r)
		if page.NextCursor == "" {
			break
		}
		query.Set("cursor", page.NextCursor)
	}
	if len(requests) == 0 {
		return contender{}, errors.New("no page is full")
	}

	random := rand.New(rand.NewPCG(8, 8))
	w := &sink{header: http.Header{}}
	return contender{
		name:   s.name,
		answer: func() (any, error) { return []any{len(requests), sample}, nil },
		call: func() error {
			clear(w.header)
			w.status = http.StatusOK
			s.handler.ServeHTTP(w, requests[random.IntN(len(requests))])
			if w.status != http.StatusOK {
				return fmt.Errorf("status %d", w.status)
			}
			return nil
		},
	}, nil
}

func newRequest(ctx context.Context, query string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, "/runs?"+query, http.NoBody)
	r.Header.Set("Authorization", "Bearer "+string(dataset.Big))
	return r
}

// pageOf is the body of a page.
type pageOf[Run any] struct {
	Runs       []Run  `json:"runs"`
	NextCursor string `json:"nextCursor,omitempty"`
}

// A sink is a response writer that keeps nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) WriteHeader(status int)      { s.status = status }
func (s *sink) Write(b []byte) (int, error) { return len(b), nil }
