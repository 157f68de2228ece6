package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
)

// A contender serves pages to the tenant in the bearer token.
type contender struct {
	name    string
	handler http.Handler

	// cursor returns the contender's own cursor for what follows entry k.
	cursor func(l *list, k int) (string, error)
}

// racePages times deep pages of one list.
func (p pace) racePages(ctx context.Context, contenders []contender, l *list, limit int) (timings, error) {
	entrants, err := entrantsFor(ctx, contenders, l, limit)
	if err != nil {
		return nil, err
	}
	return p.race(ctx, l.title(limit), entrants...)
}

func entrantsFor(ctx context.Context, contenders []contender, l *list, limit int) (entrants []timed, err error) {
	for _, c := range contenders {
		entrant, err := c.pages(ctx, l, limit)
		if err != nil {
			return nil, err
		}
		entrants = append(entrants, entrant)
	}
	return entrants, nil
}

// targets returns the path and query of the page at each of the list's starts.
func (c contender) targets(l *list, limit int) (targets []string, err error) {
	for _, start := range l.starts(limit) {
		query := l.query()
		query.Set("limit", strconv.Itoa(limit))
		if start != firstPage {
			cursor, err := c.cursor(l, start)
			if err != nil {
				return nil, err
			}
			query.Set("cursor", cursor)
		}
		targets = append(targets, "/runs?"+query.Encode())
	}
	return targets, nil
}

// pages returns the timed call that serves the list's pages in rotation, once it
// has seen one of them come out right.
func (c contender) pages(ctx context.Context, l *list, limit int) (timed, error) {
	targets, err := c.targets(l, limit)
	if err == nil {
		rest := l.entries[l.starts(limit)[0]+1:]
		err = c.verify(request(ctx, targets[0]), l, rest[:min(limit, len(rest))])
	}
	if err != nil {
		return timed{}, fmt.Errorf("%s: %s, page of %d: %w", c.name, l.name, limit, err)
	}
	return serving(ctx, c.name, c.handler, targets), nil
}

func request(ctx context.Context, target string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodGet, target, http.NoBody)
	r.Header.Set("Authorization", "Bearer "+string(dataset.Big))
	return r
}

// serving times a handler alone. As in a server, each request's context can be
// canceled.
func serving(ctx context.Context, name string, handler http.Handler, targets []string) timed {
	var requests []*http.Request
	for _, target := range targets {
		requests = append(requests, request(ctx, target))
	}
	w := &sink{header: http.Header{}}
	return timed{name, func(i int) error {
		clear(w.header)
		w.status = http.StatusOK
		if handler.ServeHTTP(w, requests[i%len(requests)]); w.status != http.StatusOK {
			return fmt.Errorf("status %d", w.status)
		}
		return nil
	}}
}

// A sink is a response writer that keeps nothing.
type sink struct {
	header http.Header
	status int
}

func (s *sink) Header() http.Header         { return s.header }
func (s *sink) WriteHeader(status int)      { s.status = status }
func (s *sink) Write(b []byte) (int, error) { return len(b), nil }

// verify checks that r gets exactly these runs, and the first 20 with all their values.
func (c contender) verify(r *http.Request, l *list, entries []entry) error {
	w := httptest.NewRecorder()
	c.handler.ServeHTTP(w, r)
	body := w.Body.Bytes()
	after := bytes.Split(body, []byte(`"runId":"`+dataset.Big+"/"))[1:]
	if !slices.EqualFunc(after, entries, func(text []byte, e entry) bool { return bytes.HasPrefix(text, []byte(e.id+`"`)) }) {
		return fmt.Errorf("wrong runs: %.300s", body)
	}
	if c.name == floor {
		return nil // its answer is not JSON
	}
	runs := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte(`{"runs":`))))
	if _, err := runs.Token(); err != nil {
		return err
	}
	for _, e := range entries[:min(20, len(entries))] {
		var want, got any
		text, err := l.text(e.number)
		if err := cmp.Or(err, json.Unmarshal(text, &want), runs.Decode(&got)); err != nil {
			return err
		}
		if !reflect.DeepEqual(want, got) {
			return fmt.Errorf("got %.900v, want %.900s", got, text)
		}
	}
	return nil
}

// runText returns the JSON of a run as the lists of its set show it.
func runText(set dataset.Set, r *storage.Run) ([]byte, error) {
	if set.Busy {
		return r.AppendItem(nil)
	}
	return r.MarshalJSON()
}
