package faults_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/hosttest"
)

// The clients of a load, by what they request. All but the writer walk.
const (
	plain       = "/runs?limit=23"
	filtered    = "/runs?limit=5&status=failed"
	ascending   = "/host/example/runs?limit=31&order=oldest&status=pending,failed,completed"
	history     = historyPath + "?limit=9"
	otherTarget = "/api/v3/projects/acme/packages/other/workflows/build/runs?after_admitted_at_ms=1700000010000&after_run_id=z"
	writer      = "/runs"
)

var clients = []string{plain, filtered, ascending, history, otherTarget, writer}

// broken stands for the status of an answer that never arrived whole.
const broken = 0

// A load is clients that repeat a failed request, cursor and all, until it succeeds.
type load struct {
	t         *testing.T
	site      site
	tolerated []int
	http      http.Client
	requests  atomic.Int64
	ending    atomic.Bool
	running   sync.WaitGroup

	mu      sync.Mutex
	hosts   []*hosttest.Server
	answers map[answer]int
	resumed int // pages that followed a failure, or a page from another process
	ledger
	refusedMayVanish bool // see truth
	damaged          item // a run that may be listed without its inputs
}

type answer struct {
	client string
	status int
}

// startLoad returns once every client has been served by host.
func startLoad(t *testing.T, s site, host *hosttest.Server, tolerated ...int) *load {
	l := &load{t: t, site: s, tolerated: tolerated, answers: map[answer]int{}, hosts: []*hosttest.Server{host}}
	l.http = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}, Timeout: patience}
	t.Cleanup(l.running.Wait)
	for _, client := range append(slices.Clone(clients), writer) {
		l.running.Go(func() {
			for ctx := t.Context(); !l.ending.Load() && ctx.Err() == nil; {
				if client == writer {
					l.write(ctx)
				} else {
					l.walk(ctx, client)
				}
			}
		})
	}
	l.awaitService()
	return l
}

// route has each walk take its pages from hosts in turn. With none, clients wait.
func (l *load) route(hosts ...*hosttest.Server) {
	l.locked(func() { l.hosts = slices.Clone(hosts) })
}

func (l *load) locked(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *load) write(ctx context.Context) {
	time.Sleep(4 * tick)
	var created struct{ RunID string }
	if host, _ := l.send(ctx, writer, writer, int(l.requests.Load()), &created); host != nil {
		l.locked(func() { l.acked = append(l.acked, created.RunID) })
	}
}

func (l *load) walk(ctx context.Context, client string) {
	w := walk{list: client}
	l.locked(func() { w.acked = len(l.acked) })
	var last *hosttest.Server
	for turn, path := 0, client; path != ""; turn++ {
		var page struct {
			Runs       []item
			NextCursor string
			Next       *struct {
				AdmittedAtMs int64
				RunID        string
			}
		}
		host, retry := l.send(ctx, client, path, turn, &page)
		if host != nil && host != last && path != client {
			l.locked(func() { l.resumed++ })
		}
		w.items, last = append(w.items, page.Runs...), host
		switch {
		case host == nil && !retry:
			return
		case host == nil:
		case page.NextCursor != "":
			path = client + "&cursor=" + page.NextCursor
		case page.Next != nil:
			path = fmt.Sprintf("%s&after_admitted_at_ms=%d&after_run_id=%s", client, page.Next.AdmittedAtMs, page.Next.RunID)
		default:
			path = ""
		}
	}
	l.locked(func() {
		if i := slices.IndexFunc(w.items, func(it item) bool { return it.RunID == l.damaged.RunID }); i >= 0 {
			w.items[i].Inputs = l.damaged.Inputs
		}
		if client != otherTarget {
			l.walks = append(l.walks, w)
		} else if len(w.items) > 0 {
			l.wrong = append(l.wrong, fmt.Sprint("another target's entries: ", w.items))
		}
	})
}

// failureBody matches the answers to a fault, none of which tells its cause.
var failureBody = regexp.MustCompile(`^\{("code":"[a-z_]+_unavailable"` +
	`|"error":"service_unavailable","message":"the service is unavailable; try again later"` +
	`|"error":"internal_error","message":"the host could not build a correct answer")\}$`)

// send makes one request, and returns the host if that succeeds.
func (l *load) send(ctx context.Context, client, path string, turn int, into any) (host *hosttest.Server, retry bool) {
	time.Sleep(tick)
	l.locked(func() {
		if len(l.hosts) > 0 {
			host = l.hosts[turn%len(l.hosts)]
		}
	})
	if host == nil {
		return nil, ctx.Err() == nil
	}
	method, success, content := http.MethodGet, http.StatusOK, ""
	if client == writer {
		method, success, content = http.MethodPost, http.StatusCreated, `{"workflowId":"new"}`
	}
	id := fmt.Sprint("request-", l.requests.Add(1))
	req, _ := http.NewRequestWithContext(ctx, method, host.URL+path, strings.NewReader(content)) // a valid URL
	req.Header = http.Header{"Authorization": {"Bearer " + l.site.token}, "X-Request-Id": {id}}
	status, body, header := broken, []byte(nil), http.Header(nil)
	resp, err := l.http.Do(req)
	if err == nil {
		defer resp.Body.Close()
		if body, err = io.ReadAll(resp.Body); err == nil {
			status, header = resp.StatusCode, resp.Header
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case status == success && json.Unmarshal(body, into) == nil:
		l.answers[answer{client, http.StatusOK}]++
		if client == history || client == otherTarget {
			l.served = append(l.served, id)
		}
		return host, false
	case slices.Contains(l.tolerated, status) && (status == broken || failureBody.Match(body)) &&
		(status != http.StatusServiceUnavailable || header.Get("Retry-After") != ""):
		retry = ctx.Err() == nil
	default:
		l.wrong = append(l.wrong, fmt.Sprintf("wrong answer: %d %.200s (%v) to %s %s", status, body, err, method, client))
	}
	l.answers[answer{client, status}]++
	return nil, retry
}

// await waits until each of some clients gets a status, with 200 for any success.
func (l *load) await(status, times int, clients ...string) {
	l.t.Helper()
	var before map[answer]int
	l.locked(func() { before = maps.Clone(l.answers) })
	for _, client := range clients {
		key := answer{client, status}
		require.Eventually(l.t, func() (ok bool) {
			l.locked(func() { ok = l.answers[key] >= before[key]+times })
			return ok
		}, patience, tick, "%d for %s", status, client)
	}
}

// awaitService asks for more successes than could have been under way.
func (l *load) awaitService() {
	l.t.Helper()
	l.await(http.StatusOK, 3, clients...)
}

// finish lets the walks end, and returns all violations.
func (l *load) finish() []string {
	t := l.t
	t.Helper()
	l.awaitService()
	l.ending.Store(true)
	l.running.Wait()
	l.http.CloseIdleConnections()

	stored := truth{runs: export(t, l.site.Store, "acme"), audits: map[string]int{}, refusedMayVanish: l.refusedMayVanish}
	require.Equal(t, decodeLines[item](t, lines(runLine, "acme", seeded)), stored.runs[:seeded])
	for i := range seeded {
		stored.entries = append(stored.entries, item{RunID: "acme-" + opaque(i), Status: "running"})
	}
	for _, a := range decodeLines[struct{ RequestID, Outcome string }](t, l.site.Must(t, "audit", "--tenant", "acme")) {
		if a.Outcome == "allowed" {
			stored.audits[a.RequestID]++
		}
	}
	statuses := map[int]int{}
	for a, n := range l.answers {
		statuses[a.status] += n
	}
	t.Logf("%d writes, %d history pages, %d walks, %d pages resumed; statuses %v", len(l.acked), len(l.served), len(l.walks), l.resumed, statuses)
	return l.violations(stored)
}

// verify is finish for a load that must have come to no harm.
func (l *load) verify() {
	l.t.Helper()
	found := l.finish()
	require.Empty(l.t, found[:min(len(found), 10)])
}
