// This program lists the table jobs of jobs.db.
package main

import (
	"context"
	"database/sql"
	_ "embed"
	"log"
	"net/http"
	"os"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage/sqlstore"
)

//go:embed schema.sql
var schema string

func openStore(ctx context.Context, path string) (*sqlstore.TableStore, error) {
	db, err := sql.Open("sqlite3", path)
	if err != nil {
		return nil, err
	}
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, err
	}
	return sqlstore.OpenTable(ctx, db, jobs)
}

// authenticate takes everyone for acme. Yours checks a session or a token, and
// returns runlist.ErrUnauthenticated if there is none.
func authenticate(*http.Request) (runlist.Caller, error) {
	return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
}

func routes(store *sqlstore.TableStore, key string) (http.Handler, error) {
	keys, err := cursor.ParseKeys(key)
	if err != nil {
		return nil, err
	}
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/runs", list)
	mux.Handle("/api/runs", list.Browse())
	mux.Handle("/api/runs/summary", list.Summary())
	mux.Handle("/ui/", ui.New(list, ui.Config{}))
	return mux, nil
}

func main() {
	store, err := openStore(context.Background(), "jobs.db")
	if err != nil {
		log.Fatal(err)
	}
	handler, err := routes(store, os.Getenv("RUNLIST_CURSOR_KEYS"))
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", handler))
}
