package main

import (
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestJobs(t *testing.T) {
	store, err := openStore(t.Context(), filepath.Join(t.TempDir(), "jobs.db"))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := store.Verify(t.Context(), "acme", func(problem *sqlstore.RowError) { t.Error(problem) })
	if rows != 3 || err != nil {
		t.Errorf("verified %d rows of 3: %v", rows, err)
	}

	handler, err := routes(store, cursor.GenerateKey())
	if err != nil {
		t.Fatal(err)
	}
	for target, want := range map[string]string{
		"/api/runs?status=failed&label=branch:main": `"message":"disk full"`,
		"/api/runs/summary?status=failed":           `{"total":1,"exact":true}`,
		"/ui/":                                      "Daily report",
	} {
		w := httptest.NewRecorder()
		handler.ServeHTTP(w, httptest.NewRequest("GET", target, nil))
		if body := w.Body.String(); !strings.Contains(body, want) || strings.Contains(body, "not yours") {
			t.Errorf("GET %s: %s", target, body)
		}
	}
}
