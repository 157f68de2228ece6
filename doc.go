// Package listruns gives a workflow host its list of runs: filters, search, exact
// counts and a web page, for one tenant at a time, over whatever store it has.
//
// This package holds only the tour. A host starts with package runlist:
//
//	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
//	mux.Handle("/runs", list)
//	mux.Handle("/api/runs", list.Browse())
//	mux.Handle("/api/runs/summary", list.Summary())
//	mux.Handle("/ui/", ui.New(list, ui.Config{}))
//
// # What it serves
//
//   - [github.com/listruns/listruns/runlist.Engine] is GET /runs of the OpenWOP
//     protocol (RFC 0182). It also gives browse, which filters, searches and
//     sorts; the summary, which counts; and the same in Go.
//   - [github.com/listruns/listruns/runlist/ui] is the runs page, for people.
//   - [github.com/listruns/listruns/runlist/client] reads those lists from outside.
//   - [github.com/listruns/listruns/runlist/history] is the audited history of the
//     QingLong scheduler (ADR-0286).
//
// # Choosing a store
//
//   - [github.com/listruns/listruns/storage/memory] keeps runs in the process.
//   - [github.com/listruns/listruns/storage/sqlstore.Open] keeps them in tables
//     of its own, in the host's SQLite or PostgreSQL database.
//   - [github.com/listruns/listruns/storage/sqlstore.OpenTable] lists a table
//     that the host already has, on those or on MySQL or MariaDB.
//   - Anything else implements [github.com/listruns/listruns/storage.Storage],
//     which has one method, and proves itself with
//     [github.com/listruns/listruns/storagetest].
//   - [github.com/listruns/listruns/storage/compose] merges, narrows and wraps stores.
//
// The file docs/architecture.md follows a request through the packages.
package listruns
