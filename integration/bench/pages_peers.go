package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/pilagod/gorm-cursor-paginator/v2/paginator"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/clause"
	"gorm.io/gorm/logger"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
)

// peers returns the handlers that a host could write. None checks its rows or seals its cursors.
func (p pages) peers(ctx context.Context, a *arena) ([]pageServer, error) {
	switch {
	case a.system == inMemory:
		peer, err := marshalling(a.set)
		return []pageServer{peer}, err
	case p.byLabel:
		return sqlPeers(ctx, a, pageTable[typedRow, item]{
			db: a.databases[typedLayout], from: a.system.from("list_branch"), byLabel: true,
			columns: typedRowColumns, fields: (*typedRow).fields, position: (*typedRow).position, run: (*typedRow).item,
		})
	case a.existing:
		return sqlPeers(ctx, a, pageTable[typedRow, snapshot]{
			db: a.databases[typedLayout], from: a.system.from("list"),
			columns: typedRowColumns, fields: (*typedRow).fields, position: (*typedRow).position, run: (*typedRow).snapshot,
		})
	}
	peers, err := sqlPeers(ctx, a, pageTable[snapshotRow, json.RawMessage]{
		db: a.databases[snapshotLayout], from: "snapshots",
		columns: snapshotRowColumns, fields: (*snapshotRow).fields, position: (*snapshotRow).position, run: (*snapshotRow).snapshot,
	})
	if err != nil {
		return nil, err
	}
	jobs, err := a.openRiver(ctx)
	return append(peers, pageServer{"River", handle(jobs.page)}), err
}

// A pageQuery is a request as the peers read it.
type pageQuery struct {
	tenant, branch, cursor string
}

// handle sends what list returns, as JSON.
func handle[Run any](list func(context.Context, pageQuery) (pageOf[Run], error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		values := r.URL.Query()
		branch := strings.TrimPrefix(values.Get("label"), dataset.Branch+":")
		page, err := list(r.Context(), pageQuery{runlist.BearerToken(r), branch, values.Get("cursor")})
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			encoder := json.NewEncoder(w) // unlike Marshal, it reuses its buffer
			encoder.SetEscapeHTML(false)
			err = encoder.Encode(page)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

// marshalling is the peer of the memory store. It has the list ready as a slice
// of structs, and its cursor is an offset, so all that it does is marshal.
func marshalling(set dataset.Busy) (pageServer, error) {
	runs := make([]snapshot, min(set.Runs, walkedPages*pageSize))
	for i := range runs {
		text, err := new(set.Run(set.Runs - 1 - i)).MarshalJSON()
		if err := cmp.Or(err, json.Unmarshal(text, &runs[i])); err != nil {
			return pageServer{}, err
		}
	}
	return pageServer{plainName, handle(func(_ context.Context, q pageQuery) (pageOf[snapshot], error) {
		offset, err := strconv.Atoi(cmp.Or(q.cursor, "0"))
		end := min(offset+pageSize, len(runs))
		page := pageOf[snapshot]{Runs: runs[offset:end]}
		if end < len(runs) {
			page.NextCursor = strconv.Itoa(end)
		}
		return page, err
	})}, nil
}

// A pageTable says how to read each row of a table into a Stored, and to send that as a Run.
type pageTable[Stored, Run any] struct {
	db            *database
	from, columns string
	byLabel       bool
	fields        func(*Stored) []any
	position      func(*Stored) (createdAt int64, id string)
	run           func(*Stored) Run
}

func sqlPeers[Stored, Run any](ctx context.Context, a *arena, t pageTable[Stored, Run]) ([]pageServer, error) {
	plain, err := t.handWritten(ctx, a)
	if err != nil {
		return nil, err
	}
	library, err := t.gorm()
	return []pageServer{{plainName, plain}, {"gorm", library}}, err
}

// handWritten serves pages from one prepared keyset query, with its limit written in.
func (t pageTable[Stored, Run]) handWritten(ctx context.Context, a *arena) (http.Handler, error) {
	where := "tenant = $1 AND (created_at, id) < ($2, $3)"
	if t.byLabel {
		where += " AND branch = $4"
	}
	if a.system == postgres {
		// With the values in subqueries, the server keeps one plan for all.
		where = strings.NewReplacer("$1", "(SELECT $1::text)", "$2", "(SELECT $2::bigint)", "$3", "(SELECT $3::text)", "$4", "(SELECT $4::text)").Replace(where)
	}
	pool, err := a.tunedPool(t.db, "enable_sort=off") // so that the plan follows the index
	if err != nil {
		return nil, err
	}
	statement, err := pool.PrepareContext(ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %d", t.columns, t.from, where, newestFirst, pageSize+1))
	if err != nil {
		return nil, err
	}
	var row Stored
	fields := t.fields(&row)
	return handle(func(ctx context.Context, q pageQuery) (page pageOf[Run], err error) {
		after, id, _ := strings.Cut(cmp.Or(q.cursor, strconv.FormatInt(math.MaxInt64, 10)), ".")
		createdAt, err := strconv.ParseInt(after, 10, 64)
		if err != nil {
			return page, err
		}
		args := []any{q.tenant, createdAt, id}
		if t.byLabel {
			args = append(args, q.branch)
		}
		rows, err := statement.QueryContext(ctx, args...)
		if err != nil {
			return page, err
		}
		defer rows.Close()
		page.Runs = make([]Run, 0, pageSize)
		for rows.Next() {
			if len(page.Runs) == pageSize {
				createdAt, id = t.position(&row)
				page.NextCursor = strconv.FormatInt(createdAt, 10) + "." + id
				break
			}
			if err := rows.Scan(fields...); err != nil {
				return page, err
			}
			page.Runs = append(page.Runs, t.run(&row))
		}
		return page, rows.Err()
	}), nil
}

// gorm serves pages through gorm-cursor-paginator, with prepared statements and tuple comparison.
func (t pageTable[Stored, Run]) gorm() (http.Handler, error) {
	// gorm's SQLite dialect links another driver. SQLite takes the queries of
	// the PostgreSQL dialect too, so both go through the driver that listruns uses.
	db, err := gorm.Open(gormpostgres.New(gormpostgres.Config{Conn: t.db.pool}), &gorm.Config{PrepareStmt: true, QueryFields: true, Logger: logger.Discard})
	if err != nil {
		return nil, err
	}
	// The SQLite dialect writes the limit in; a bound one costs both databases a new plan for each query.
	db.ClauseBuilders["LIMIT"] = func(c clause.Clause, b clause.Builder) {
		_, _ = b.WriteString("LIMIT " + strconv.Itoa(*c.Expression.(clause.Limit).Limit)) // a strings.Builder cannot fail
	}
	return handle(func(ctx context.Context, q pageQuery) (page pageOf[Run], err error) {
		statement := db.WithContext(ctx).Where("tenant = ?", q.tenant)
		if t.byLabel {
			statement = statement.Where("branch = ?", q.branch)
		}
		rows := make([]Stored, 0, pageSize+1)
		result, cursors, err := paginator.New(&paginator.Config{
			Keys: []string{"CreatedAt", "ID"}, Order: paginator.DESC, Limit: pageSize, After: q.cursor, AllowTupleCmp: paginator.TRUE,
		}).Paginate(statement, &rows)
		if err != nil {
			return page, err
		}
		page.Runs = make([]Run, len(rows))
		for i := range rows {
			page.Runs[i] = t.run(&rows[i])
		}
		if cursors.After != nil {
			page.NextCursor = *cursors.After
		}
		return page, result.Error
	}), nil
}
