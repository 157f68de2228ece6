// River runs a River job queue on SQLite, and shows the runs page over River's own
// table. Retry, Cancel and a job's attempts go through River's client.
//
//	go run ./examples/river
package main

import (
	"context"
	"database/sql"
	"flag"
	"log"
	"net/http"

	_ "github.com/ncruces/go-sqlite3/driver"
)

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "where to listen")
	file := flag.String("db", "river.db", "the SQLite `file`, which is made if it is missing")
	flag.Parse()
	_, page, err := start(context.Background(), *file, 800)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("open http://%s/", *addr)
	log.Fatal(http.ListenAndServe(*addr, page))
}

// start begins with an outage, in which so many jobs fail. The queue works until ctx ends.
func start(ctx context.Context, file string, outage int) (*queue, http.Handler, error) {
	dsn := "file:" + file + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(normal)"
	writes, err := sql.Open("sqlite3", dsn)
	if err != nil {
		return nil, nil, err
	}
	writes.SetMaxOpenConns(1) // as River asks on SQLite
	jobs, err := startQueue(ctx, writes, outage)
	if err != nil {
		return nil, nil, err
	}
	reads, err := sql.Open("sqlite3", dsn) // so that the page never holds up a worker
	if err != nil {
		return nil, nil, err
	}
	page, err := newPage(ctx, reads, jobs)
	return jobs, page, err
}
