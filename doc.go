// Package listruns gives a workflow host its "list my runs" endpoint: scoped to
// a tenant, newest first, paged by key, over whatever store the host has.
//
// This package holds only the tour. A host starts with package runlist:
//
//	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
//	mux.Handle("/runs", list)
//
// # Three lists
//
//   - The run list, [github.com/listruns/listruns/runlist.Engine], is GET /runs
//     of OpenWOP RFC 0182, for any client of that protocol.
//   - Browse, [github.com/listruns/listruns/runlist.Engine.Browse], is for the
//     host's own UI: several statuses, time ranges, previous pages, totals.
//   - The history, [github.com/listruns/listruns/runlist/history], is QingLong's
//     workflow.run.list (ADR-0286): few fields, fenced and audited.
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
//
// # The way of a request
//
// The handler asks the host's Authenticate for the tenant (package tenant),
// parses the query (filter) and opens the cursor (cursor). It asks the store for
// one row more than the page holds (storage), and checks each row that comes
// back: its tenant, its id, the filter and the order. Only when the store is done
// does it send anything, so an answer is a whole page or an error.
//
// A run can be validated and encoded once, when it is written. A page of such
// runs is verified by checksum and copied out, with no parsing.
//
// Imports point one way: runlist, cursor, storage, then filter and tenant. Stores
// know nothing of HTTP or cursors, and the engines nothing of SQL. The library
// starts no goroutine that outlives a call, and has no pool, cache of results or
// global configuration. Users and credentials are the host's.
package listruns
