package protocol_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// A description is docs/openapi.yaml.
type description struct {
	*testing.T
	root any
}

func describe(t *testing.T) description {
	text, err := os.ReadFile("../../docs/openapi.yaml")
	require.NoError(t, err)
	var root any
	require.NoError(t, yaml.Unmarshal(text, &root))
	return description{t, parse(t, marshal(t, root))}
}

var pointerEscapes = strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D")

// at returns the object at the end of some keys, and its JSON pointer.
func (d description) at(keys ...string) (node object, pointer string) {
	node, pointer = d.root.(object), "#"
	for _, key := range keys {
		next, ok := node[key].(object)
		require.True(d, ok, "%s has no %s", pointer, key)
		node, pointer = next, pointer+"/"+pointerEscapes.Replace(key)
		if ref, ok := node["$ref"].(string); ok {
			node, pointer = d.at(strings.Split(ref, "/")[1:]...)
		}
	}
	return node, pointer
}

// check requires that each answer is described, and that each status described
// is among the answers.
func (d description) check(path string, answers []*httptest.ResponseRecorder) {
	compiler := newCompiler()
	require.NoError(d, compiler.AddResource("openapi.json", d.root))
	seen, members := map[string]bool{}, map[string]bool{}
	for _, a := range answers {
		status := fmt.Sprint(a.Code)
		seen[status] = true
		mediaType, _, _ := strings.Cut(a.Header().Get("Content-Type"), ";")
		_, pointer := d.at("paths", path, "get", "responses", status, "content", mediaType, "schema")
		schema, err := compiler.Compile("openapi.json" + pointer)
		require.NoError(d, err)
		body := parse(d, a.Body.Bytes()).(object)
		assert.NoError(d, schema.Validate(body), "%s", a.Body)
		innermost := body
		if runs, _ := body["runs"].([]any); len(runs) > 0 {
			innermost = runs[0].(object)
		}
		for member := range body {
			members[member] = true
		}
		innermost["unheardOf"] = true
		assert.Error(d, schema.Validate(body), "the description is closed")
	}
	responses, _ := d.at("paths", path, "get", "responses")
	assert.Equal(d, slices.Sorted(maps.Keys(responses)), slices.Sorted(maps.Keys(seen)))
	described, _ := d.at("paths", path, "get", "responses", "200", "content", "application/json", "schema", "properties")
	assert.Subset(d, slices.Collect(maps.Keys(members)), slices.Collect(maps.Keys(described)), "each member is in some answer")
	for status := range responses {
		d.checkHeaders(path, status, answers)
	}
}

// checkHeaders requires that the answers of one status have the headers that are
// described, and no others but those of every answer.
func (d description) checkHeaders(path, status string, answers []*httptest.ResponseRecorder) {
	sent, total := map[string]int{}, 0
	for _, a := range answers {
		if fmt.Sprint(a.Code) == status {
			total++
			for name := range a.Header() {
				sent[name]++
			}
		}
	}
	for _, name := range []string{"Content-Type", "Content-Length", "Cache-Control", "X-Content-Type-Options"} {
		assert.Equal(d, total, sent[name], "%s of a %s", name, status)
		delete(sent, name)
	}
	headers, _ := d.at("paths", path, "get", "responses", status, "headers")
	for name := range headers {
		header, _ := d.at("paths", path, "get", "responses", status, "headers", name)
		name = http.CanonicalHeaderKey(name)
		assert.Positive(d, sent[name], "%s of a %s", name, status)
		assert.Equal(d, header["required"] == true, sent[name] == total, "whether every %s has %s", status, name)
		delete(sent, name)
	}
	assert.Empty(d, sent, "headers of a %s that are not described", status)
}

// queryParameters returns the names of an operation's.
func (d description) queryParameters(path string) (names []string) {
	operation, _ := d.at("paths", path, "get")
	for _, p := range operation["parameters"].([]any) {
		parameter := p.(object)
		if ref, ok := parameter["$ref"].(string); ok {
			parameter, _ = d.at(strings.Split(ref, "/")[1:]...)
		}
		if parameter["in"] == "query" {
			names = append(names, parameter["name"].(string))
		}
	}
	return names
}

func TestOpenAPIDescribesTheRunList(t *testing.T) {
	d := describe(t)
	d.check("/runs", everyAnswer(t, runList))
	engine := apitest.Engine(t, memory.New(), runlist.Config{})
	for _, name := range d.queryParameters("/runs") {
		assert.Contains(t, apitest.Get(t, engine, "acme", name+"=").Body.String(), `"field":"`+name+`"`)
	}
}

func TestOpenAPIDescribesBrowse(t *testing.T) {
	const path = "/host/example/runs"
	d := describe(t)
	answers := everyAnswer(t, (*runlist.Engine).Browse, "count=true&fields=tags,labels&status=failed,completed",
		"label=branch:main&label=!parent", "sort=finished&skip=1", "sort=duration", "filter=-tag:a*", "filter=(", "typo=1")
	hurried := apitest.Engine(t, endless{}, runlist.Config{Budget: time.Millisecond})
	d.check(path, append(answers, apitest.Get(t, hurried.Browse(), "acme", "q=nothing")))
	d.checkParameters(path, hurried.Browse())
}

func TestOpenAPIDescribesTheSummary(t *testing.T) {
	const path = "/host/example/runs/summary"
	d := describe(t)
	answers := everyAnswer(t, (*runlist.Engine).Summary, "by=status,workflow,label:branch,label:none",
		"bucket=day&since=2025-12-30&until=2026-01-04&zone=Asia/Kolkata", "bucket=day")
	hurried := apitest.Engine(t, endless{}, runlist.Config{Budget: time.Millisecond})
	d.check(path, append(answers, apitest.Get(t, hurried.Summary(), "acme", "by=label:tag")))
	d.checkParameters(path, hurried.Summary())
}

// checkParameters compares the description with what a handler says that it takes.
func (d description) checkParameters(path string, h http.Handler) {
	refusal := apitest.Get(d, h, "acme", "typo=1")
	assert.Contains(d, refusal.Body.String(), "is not one of "+strings.Join(d.queryParameters(path), ", ")+`"`)
}

// endless is a store whose runs never end, and each have a hundred new tags.
type endless struct{}

func (endless) ListRuns(_ context.Context, q storage.Query, page storage.Page) error {
	at := time.Now()
	if q.After != nil {
		at = q.After.CreatedAt
	}
	for range q.Limit {
		at = at.Add(-time.Second)
		run := storage.Run{CreatedAt: at, WorkflowID: "w", Status: "failed"}
		run.ID, _ = q.Tenant.NewRun()
		for i := range 100 {
			run.Tags = append(run.Tags, fmt.Sprint(at.Unix(), i))
		}
		if !page.Add(&run) {
			break
		}
	}
	return nil
}

func TestOpenAPIDescribesTheHistory(t *testing.T) {
	first := storage.Versioned{Version: 1, Active: true}
	store, err := memory.NewHistory(func(_ context.Context, f storage.Fence) (storage.Authority, error) {
		return storage.Authority{Credential: first, CredentialSubject: f.Subject, IdentityActive: f.Subject.ID != "fenced", Project: first, Binding: first}, nil
	})
	require.NoError(t, err)
	target := storage.Target{ProjectID: "acme", PackageName: "p", WorkflowID: "w"}
	require.NoError(t, store.Put(t.Context(),
		storage.Admission{Target: target, Entry: storage.Entry{RunID: "a", Status: "created", Version: 1, StepCount: 1}},
		storage.Admission{Target: target, Entry: storage.Entry{RunID: "b", Status: "cancelled", Version: 2, StepCount: 128, AdmittedAtMs: 5,
			QueuedAtMs: new(int64(6)), CancelRequestedAtMs: new(int64(7)), CancelReason: "user"}}))
	engine, err := history.New(store, history.Config{
		Logger: slog.New(slog.DiscardHandler),
		Authenticate: func(r *http.Request) (history.Caller, error) {
			name := runlist.BearerToken(r)
			return history.Caller{Subject: storage.Principal{Type: "user", ID: name}, CredentialID: "k", CredentialVersion: 1},
				map[string]error{"": runlist.ErrUnauthenticated, "hasty": &runlist.RateLimit{}, "down": errors.New("down")}[name]
		},
		Authorize: func(_ context.Context, c history.Caller, _ string) (history.Grant, error) {
			return history.Grant{ProjectVersion: 1, BindingVersion: 1}, map[string]error{"stranger": runlist.ErrForbidden}[c.Subject.ID]
		},
	})
	require.NoError(t, err)

	var answers []*httptest.ResponseRecorder
	for _, c := range [][3]string{
		{"GET", "reader", ""}, {"GET", "reader", "limit=1"}, {"GET", "reader", "after_admitted_at_ms=5&after_run_id=b"},
		{"GET", "reader", "limit=65"}, {"GET", "reader", "typo=1"}, {"POST", "reader", ""},
		{"GET", "", ""}, {"GET", "hasty", ""}, {"GET", "down", ""}, {"GET", "stranger", ""}, {"GET", "fenced", ""},
	} {
		r, w := httptest.NewRequest(c[0], "/api/v3/projects/acme/packages/p/workflows/w/runs?"+c[2], nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+c[1])
		engine.ServeHTTP(w, r)
		answers = append(answers, w)
	}
	describe(t).check(history.Pattern, answers)
}
