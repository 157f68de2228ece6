// Sqlite serves the run list from the SQLite file that its argument names, with
// the tenant as the bearer token. The benchmark measures its memory.
package main

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"

	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func main() {
	db := must(sql.Open("sqlite3", os.Args[1]))
	db.SetMaxOpenConns(2) // each connection has a page cache of its own
	list := must(runlist.New(must(sqlstore.Open(context.Background(), db, sqlstore.Config{Dialect: sqlstore.SQLite})), runlist.Config{
		Keys: must(cursor.ParseKeys(os.Getenv("RUNLIST_CURSOR_KEYS"))),
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			return runlist.Caller{Tenant: tenant.ID(runlist.BearerToken(r)), Scopes: []string{runlist.ScopeRead}}, nil
		},
	}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("listening on http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, list))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
