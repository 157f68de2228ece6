package ui_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage/memory"
)

func Example() {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		log.Fatal(err)
	}
	engine, err := runlist.New(memory.New(), runlist.Config{
		Keys: keys,
		// A browser sends a cookie, where a program sends a bearer token.
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			if session, err := r.Cookie("session"); err != nil || session.Value != "a-valid-session" {
				return runlist.Caller{}, runlist.ErrUnauthenticated
			}
			return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/ui/runs/", ui.New(engine, ui.Config{Title: "Nightly jobs", SignInURL: "/login"}))

	for _, cookie := range []string{"", "session=a-valid-session"} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/ui/runs/?status=failed&last=24h", nil)
		r.Header.Set("Cookie", cookie)
		mux.ServeHTTP(w, r)
		fmt.Println(w.Code, w.Header().Get("Content-Type"))
	}
	// Output:
	// 401 text/html; charset=utf-8
	// 200 text/html; charset=utf-8
}
