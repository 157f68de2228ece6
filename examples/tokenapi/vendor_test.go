package tokenapi

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A vendor is the service behind the store. It stamps runs with its own clock, and
// its tokens mean nothing to anyone else.
type vendor struct {
	pageSize int

	mu     sync.Mutex
	runs   []vendorRun                 // oldest first
	tokens map[string]storage.Position // of the last run of a page
	calls  int
}

func newVendor(t testing.TB, pageSize int) (*vendor, Store) {
	v := &vendor{pageSize: pageSize, tokens: map[string]storage.Position{}}
	server := httptest.NewServer(v)
	t.Cleanup(server.Close)
	return v, Store{URL: server.URL, Client: server.Client()}
}

func (r vendorRun) position() storage.Position {
	return storage.Position{CreatedAt: r.Created, TieKey: r.ID}
}

func (v *vendor) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.calls++
	q := req.URL.Query()
	after, known := v.tokens[q.Get("page_token")]
	if !known && q.Get("page_token") != "" {
		w.WriteHeader(http.StatusGone)
		return
	}
	account, workflow, status := q.Get("account"), q.Get("workflow"), q.Get("status")
	var b batch
	for _, r := range slices.Backward(v.runs) {
		if string(r.Account) != account || workflow != "" && workflow != r.Workflow || status != "" && status != string(r.Status) ||
			known && r.position().Compare(after) >= 0 {
			continue
		} else if len(b.Runs) == v.pageSize {
			b.Next = rand.Text()
			v.tokens[b.Next] = b.Runs[len(b.Runs)-1].position()
			break
		}
		b.Runs = append(b.Runs, r)
	}
	_ = json.NewEncoder(w).Encode(b)
}

func (v *vendor) start(_ context.Context, runs ...storage.Run) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	for i, r := range runs {
		runs[i].CreatedAt = time.Now().UTC().Truncate(time.Millisecond)
		v.runs = append(v.runs, vendorRun{r.ID.Tenant, r.ID.Opaque, runs[i].CreatedAt, r.WorkflowID, r.Status})
	}
	slices.SortFunc(v.runs, func(a, b vendorRun) int { return a.position().Compare(b.position()) })
	return nil
}

func (v *vendor) delete(_ context.Context, id tenant.RunID) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.runs = slices.DeleteFunc(v.runs, func(r vendorRun) bool { return r.Account == id.Tenant && r.ID == id.Opaque })
	return nil
}

func (v *vendor) expireTokens() {
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(v.tokens)
}
