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

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
)

// The peers neither check their rows nor seal their cursors.

const (
	plainName = "hand-written"
	floor     = "floor"
)

// A query is a request as the peers read it.
type query struct {
	selection
	tenant, cursor string
	limit          int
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
		page, err := list(r, query{parseSelection(values), runlist.BearerToken(r), values.Get("cursor"), limit})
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

func plainCursor(nanos int64, id string) string { return strconv.FormatInt(nanos, 10) + "." + id }

func plainCursorAt(l *list, k int) (string, error) {
	return plainCursor(l.entries[k].nanos, l.entries[k].id), nil
}

// keysets prepares one keyset query for each shape of request, in the form that
// runs fastest: with its limit written in, several values as a merge of index ranges,
// and on PostgreSQL with its values in subqueries, so that the server keeps one plan.
type keysets struct {
	*arena
	columns  string // in which TIME stands for the column of the sort
	prepared map[shape]*sql.Stmt
}

type shape struct {
	values   [len(filtered)]int // how many each column is compared with; several in at most one
	byFinish bool
	limit    int
}

var filtered = [...]string{"workflow_id", "status", "branch"}

func (a *arena) keysets(columns string) *keysets { return &keysets{a, columns, map[shape]*sql.Stmt{}} }

func (k *keysets) query(ctx context.Context, q query) (*sql.Rows, error) {
	after, id, _ := strings.Cut(cmp.Or(q.cursor, "9223372036854775807"), ".")
	nanos, err := strconv.ParseInt(after, 10, 64)
	if err != nil {
		return nil, err
	}
	args, s := []any{q.tenant, nanos, id}, shape{byFinish: q.byFinish, limit: q.limit}
	for i, values := range [...]string{q.workflows, q.statuses, q.branch} {
		for value := range strings.FieldsFuncSeq(values, func(r rune) bool { return r == ',' }) {
			args = append(args, value)
			s.values[i]++
		}
	}
	if k.prepared[s] == nil {
		pool, err := k.peerDB.inOrder()
		if err != nil {
			return nil, err
		}
		if k.prepared[s], err = pool.PrepareContext(ctx, k.text(s)); err != nil {
			return nil, err
		}
	}
	return k.prepared[s].QueryContext(ctx, args...)
}

func (k *keysets) text(s shape) string {
	time, arg := "created_at", func(n int, _ string) string { return fmt.Sprint("$", n) }
	if s.byFinish {
		time = "completed_at"
	}
	if k.dialect == sqlstore.PostgreSQL {
		arg = func(n int, cast string) string { return fmt.Sprintf("(SELECT $%d::%s)", n, cast) }
	}
	order := fmt.Sprintf(" ORDER BY %s DESC, id DESC LIMIT %d", time, s.limit+1)
	arms := make([]string, max(1, slices.Max(s.values[:])))
	for arm := range arms {
		where := fmt.Sprintf("tenant = %s AND (%s, id) < (%s, %s)", arg(1, "text"), time, arg(2, "bigint"), arg(3, "text"))
		index, next := "", 4
		for i, n := range s.values {
			if n > 0 {
				where += fmt.Sprintf(" AND %s = %s", filtered[i], arg(next+arm%n, "text"))
				index, next = index+filtered[i]+", ", next+n
			}
		}
		arms[arm] = fmt.Sprintf("SELECT %s FROM %s WHERE %s", strings.ReplaceAll(k.columns, "TIME", time), k.peerTable.from(k.dialect, index+time+", id"), where)
		if k.dialect == sqlstore.PostgreSQL && len(arms) > 1 {
			arms[arm] = "(" + arms[arm] + order + ")"
		}
	}
	return strings.Join(arms, " UNION ALL ") + order
}

// plain is a hand-written handler over database/sql and encoding/json. scan
// reads one row and returns its position.
func plain[T any](k *keysets, scan func(*sql.Rows, *query, *T) (nanos int64, id string, err error)) contender {
	return contender{name: plainName, cursor: plainCursorAt, handler: handle(func(r *http.Request, q query) (any, error) {
		rows, err := k.query(r.Context(), q)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		page := response[T]{Runs: make([]T, 0, q.limit)}
		var nanos int64
		var id string
		for rows.Next() {
			n := len(page.Runs)
			if n == q.limit {
				page.NextCursor = plainCursor(nanos, id)
				break
			}
			page.Runs = page.Runs[:n+1]
			if nanos, id, err = scan(rows, &q, &page.Runs[n]); err != nil {
				return nil, err
			}
		}
		return page, rows.Err()
	})}
}

// handWritten returns the handler that a host would write for these lists.
func (a *arena) handWritten(lists []list) (contender, error) {
	switch {
	case a.store != inMemory:
		return a.plainSQL(), nil
	case a.set.Busy:
		return marshalling[item](lists)
	}
	return marshalling[snapshot](lists)
}

// plainSQL reads the peers' table. It passes stored JSON on as json.RawMessage,
// which is twice as fast as unmarshalling it.
func (a *arena) plainSQL() contender {
	var r jobRow
	switch a.peerTable.columns {
	case typedColumns:
		fields := r.typedRow.fields()
		return plain(a.keysets("*"), func(rows *sql.Rows, _ *query, run *snapshot) (int64, string, error) {
			err := rows.Scan(fields...)
			*run = r.snapshot()
			return r.CreatedAt, r.ID, err
		})
	case jobColumns:
		fields := r.fields()
		return plain(a.keysets("*"), func(rows *sql.Rows, q *query, run *item) (int64, string, error) {
			err := rows.Scan(fields...)
			if *run = r.item(); q.byFinish && err == nil {
				return *r.CompletedAt, r.ID, nil
			}
			return r.CreatedAt, r.ID, err
		})
	}
	return plain(a.keysets("TIME, id, snapshot"), func(rows *sql.Rows, _ *query, run *json.RawMessage) (int64, string, error) {
		err := rows.Scan(&r.CreatedAt, &r.ID, (*[]byte)(run))
		return r.CreatedAt, r.ID, err
	})
}

// floor is the least that any handler over database/sql must do with stored JSON:
// run a prepared query and copy the bytes out, unchecked. It is no peer.
func (a *arena) floor() contender {
	k := a.keysets("snapshot")
	var body []byte
	return contender{name: floor, cursor: plainCursorAt, handler: handle(func(r *http.Request, q query) (any, error) {
		rows, err := k.query(r.Context(), q)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		var text sql.RawBytes
		dest := []any{&text}
		body = body[:0]
		for n := 0; rows.Next() && n < q.limit; n++ {
			if err := rows.Scan(dest...); err != nil {
				return nil, err
			}
			body = append(body, text...)
		}
		return body, rows.Err()
	})}
}

// marshalling is the peer of the memory store. It has each list ready as a slice
// of structs, and its cursor is an offset, so all that it does is marshal.
func marshalling[Run any](lists []list) (contender, error) {
	ready, parsed := map[selection][]Run{}, map[int]Run{}
	for _, l := range lists {
		for _, e := range l.entries {
			run, ok := parsed[e.number]
			if !ok {
				text, err := l.text(e.number)
				if err := cmp.Or(err, json.Unmarshal(text, &run)); err != nil {
					return contender{}, err
				}
				parsed[e.number] = run
			}
			ready[l.selection] = append(ready[l.selection], run)
		}
	}
	return contender{
		name:   plainName,
		cursor: func(_ *list, k int) (string, error) { return strconv.Itoa(k + 1), nil },
		handler: handle(func(_ *http.Request, q query) (any, error) {
			offset, err := strconv.Atoi(cmp.Or(q.cursor, "0"))
			rest := ready[q.selection][offset:]
			return response[Run]{rest[:min(q.limit, len(rest))], strconv.Itoa(offset + q.limit)}, err
		}),
	}, nil
}
