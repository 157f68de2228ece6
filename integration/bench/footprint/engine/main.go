// Engine is the bare server with the run list and browse over an empty store.
package main

import (
	"context"
	"log"
	"net/http"
	"os"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

type empty struct{}

func (empty) ListRuns(context.Context, storage.Query, storage.Page) error { return nil }

func main() {
	keys, err := cursor.ParseKeys(os.Getenv("RUNLIST_CURSOR_KEYS"))
	if err != nil {
		log.Fatal(err)
	}
	list, err := runlist.New(empty{}, runlist.Config{Keys: keys, Authenticate: func(*http.Request) (runlist.Caller, error) {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}})
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("/runs", list)
	http.Handle("/browse", list.Browse())
	log.Fatal(http.ListenAndServe("127.0.0.1:0", nil))
}
