package main

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
)

// The peers neither check their rows nor seal their cursors.

// A query is a request as the peers read it.
type query struct {
	tenant, workflow, status, cursor string
	limit                            int
}

type response[T any] struct {
	Runs       []T    `json:"runs"`
	NextCursor string `json:"nextCursor,omitempty"`
}

// handle sends what list returns: bytes as they are, anything else as JSON.
func handle(list func(*http.Request, query) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		values := r.URL.Query()
		limit, _ := strconv.Atoi(values.Get("limit"))
		page, err := list(r, query{runlist.BearerToken(r), values.Get("workflowId"), values.Get("status"), values.Get("cursor"), limit})
		w.Header().Set("Content-Type", "application/json")
		if body, ok := page.([]byte); ok && err == nil {
			_, err = w.Write(body)
		} else if err == nil {
			encoder := json.NewEncoder(w) // unlike Marshal, it reuses its buffer
			encoder.SetEscapeHTML(false)
			err = encoder.Encode(page)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}

func plainCursor(created int64, id string) string { return strconv.FormatInt(created, 10) + "." + id }

func plainCursorAt(i int, _ filter.Filter) (string, error) {
	r := dataset.Run(i, 0)
	return plainCursor(r.CreatedAt.UnixNano(), r.ID.Opaque), nil
}

// statements prepares one keyset query for each shape of request, in the form
// that runs fastest: with its limit written in, and on PostgreSQL with its values
// in subqueries, so that the server keeps one plan.
type statements struct {
	d        *database
	prefix   func(index string) string // up to the condition on the tenant, $1; index is one of indexNames
	prepared map[[3]int]*sql.Stmt
}

func newStatements(d *database, prefix func(index string) string) *statements {
	return &statements{d, prefix, map[[3]int]*sql.Stmt{}}
}

func (s *statements) query(ctx context.Context, q query) (*sql.Rows, error) {
	nanos, id, _ := strings.Cut(q.cursor, ".")
	created, err := strconv.ParseInt(nanos, 10, 64)
	if err != nil {
		return nil, err
	}
	args, shape := []any{q.tenant, created, id}, [3]int{2: q.limit}
	for i, value := range [...]string{q.workflow, q.status} {
		if value != "" {
			args = append(args, value)
			shape[i] = len(args)
		}
	}
	if s.prepared[shape] == nil {
		if s.prepared[shape], err = s.d.PrepareContext(ctx, s.text(shape)); err != nil {
			return nil, err
		}
	}
	return s.prepared[shape].QueryContext(ctx, args...)
}

func (s *statements) text(shape [3]int) string {
	text := " AND (created_at, id) < ($2, $3)"
	var index []string
	for i, column := range [...]string{"workflow_id", "status"} {
		if shape[i] != 0 {
			text += fmt.Sprintf(" AND %s = $%d", column, shape[i])
			index = append(index, strings.TrimSuffix(column, "_id"))
		}
	}
	text = s.prefix(cmp.Or(strings.Join(index, "_"), "time")) + text
	if s.d.dialect == sqlstore.PostgreSQL {
		text = strings.NewReplacer("$1", "(SELECT $1::text)", "$2", "(SELECT $2::bigint)", "$3", "(SELECT $3::text)",
			"$4", "(SELECT $4::text)", "$5", "(SELECT $5::text)").Replace(text)
	}
	return fmt.Sprintf("%s ORDER BY created_at DESC, id DESC LIMIT %d", text, shape[2]+1)
}

// plain is a hand-written handler over database/sql and encoding/json. scan
// reads one row and returns its position.
func plain[T any](name string, s *statements, scan func(*sql.Rows, *T) (created int64, id string, err error)) contender {
	return contender{name: name, cursor: plainCursorAt, handler: handle(func(r *http.Request, q query) (any, error) {
		rows, err := s.query(r.Context(), q)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		page := response[T]{Runs: make([]T, 0, q.limit)}
		var created int64
		var id string
		for rows.Next() {
			n := len(page.Runs)
			if n == q.limit {
				page.NextCursor = plainCursor(created, id)
				break
			}
			page.Runs = page.Runs[:n+1]
			if created, id, err = scan(rows, &page.Runs[n]); err != nil {
				return nil, err
			}
		}
		return page, rows.Err()
	})}
}

const (
	plainName = "plain"
	rawName   = "plain, raw JSON"
)

// plainOverSnapshots returns the handler that unmarshals each row into its
// struct, and the one that passes the rows on as json.RawMessage.
func plainOverSnapshots(d *database) []contender {
	s := newStatements(d, snapshotTable.selecting(d, "created_at, id, snapshot"))
	var r snapshotRow
	var text sql.RawBytes
	return []contender{
		plain(plainName, s, func(rows *sql.Rows, run *snapshot) (int64, string, error) {
			err := rows.Scan(&r.CreatedAt, &r.ID, &text)
			return r.CreatedAt, r.ID, cmp.Or(err, json.Unmarshal(text, run))
		}),
		plain(rawName, s, func(rows *sql.Rows, run *json.RawMessage) (int64, string, error) {
			err := rows.Scan(&r.CreatedAt, &r.ID, (*[]byte)(run))
			return r.CreatedAt, r.ID, err
		}),
	}
}

func plainOverTyped(d *database) contender {
	var r typedRow
	s := newStatements(d, typedTable.selecting(d, "*"))
	return plain(rawName, s, func(rows *sql.Rows, run *snapshot) (int64, string, error) {
		err := rows.Scan(&r.Tenant, &r.ID, &r.CreatedAt, &r.WorkflowID, &r.Status, &r.UserID, &r.NodeID, &r.StartedAt, &r.CompletedAt, &r.Inputs)
		*run = r.snapshot()
		return r.CreatedAt, r.ID, err
	})
}

// marshalling is the peer of the memory store. It has each list ready as a slice
// of structs, and its cursor is an offset, so all that it does is marshal.
func marshalling[Run any](name string, all []list, size int) (contender, error) {
	slicesOf, offsets := map[filter.Filter][]Run{}, map[filter.Filter][]int{}
	parsed := map[int]Run{}
	for _, l := range all {
		offsets[l.filter] = l.matches
		for _, i := range l.matches {
			s, ok := parsed[i]
			if !ok {
				text, err := dataset.Run(i, size).MarshalJSON()
				if err := cmp.Or(err, json.Unmarshal(text, &s)); err != nil {
					return contender{}, err
				}
				parsed[i] = s
			}
			slicesOf[l.filter] = append(slicesOf[l.filter], s)
		}
	}
	return contender{
		name: name,
		cursor: func(i int, f filter.Filter) (string, error) {
			return strconv.Itoa(slices.Index(offsets[f], i) + 1), nil
		},
		handler: handle(func(_ *http.Request, q query) (any, error) {
			f := filter.Filter{WorkflowID: q.workflow}
			if q.status != "" {
				f.Statuses = filter.Statuses(filter.Status(q.status))
			}
			offset, err := strconv.Atoi(q.cursor)
			rest := slicesOf[f][offset:]
			return response[Run]{rest[:min(q.limit, len(rest))], strconv.Itoa(offset + q.limit)}, err
		}),
	}, nil
}
