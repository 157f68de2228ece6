package conn

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
)

// maxStatements bounds those that are kept: their texts vary with the filter,
// and a host's may differ every time. Beyond it, each new one displaces another.
const maxStatements, maxWanted = 256, 32

// statements are prepared ones by their text. On SQLite, compiling would take a
// third of a page's time.
type statements struct {
	sync.Mutex
	kept   map[string]*sql.Stmt // nil until it has been prepared
	wanted []string
}

// kept returns the statement for text, or else notes that it is wanted.
func (d *DB) kept(text string) *sql.Stmt {
	if !d.traits.Prepare {
		return nil
	}
	s := &d.statements
	s.Lock()
	defer s.Unlock()
	stmt, known := s.kept[text]
	if !known && len(s.wanted) < maxWanted {
		s.kept[text], s.wanted = nil, append(s.wanted, text)
	}
	return stmt
}

// queryPool is for a caller who holds no connection, and so can prepare at once.
func (d *DB) queryPool(ctx context.Context, text string, args []any) (*sql.Rows, error) {
	stmt := d.kept(text)
	if stmt == nil && d.traits.Prepare {
		d.prepareWanted(ctx)
		stmt = d.kept(text)
	}
	if stmt != nil {
		if rows, err := stmt.QueryContext(ctx, args...); err == nil || d.kept(text) == stmt {
			return rows, err
		}
		// It was displaced, and closed, just now.
	}
	return d.pool.QueryContext(ctx, text, args...)
}

// prepareWanted is called between transactions, since preparing needs a connection
// and the pool may have only one. A text that fails is noted again when next run.
func (d *DB) prepareWanted(ctx context.Context) {
	s := &d.statements
	s.Lock()
	wanted := s.wanted
	s.wanted = nil
	s.Unlock()
	for _, text := range wanted {
		stmt, err := d.pool.PrepareContext(ctx, text)
		s.Lock()
		s.kept[text] = stmt
		if err != nil {
			delete(s.kept, text)
		}
		displaced := s.displace()
		s.Unlock()
		if displaced != nil {
			_ = displaced.Close() // results that are open outlive it
		}
	}
}

// displace takes out any one statement, if there are too many.
func (s *statements) displace() *sql.Stmt {
	if len(s.kept) > maxStatements {
		for text, stmt := range s.kept {
			if stmt != nil {
				delete(s.kept, text)
				return stmt
			}
		}
	}
	return nil
}

// Close releases the prepared statements, and leaves the pool open.
func (d *DB) Close() (err error) {
	s := &d.statements
	s.Lock()
	kept := s.kept
	s.kept, s.wanted = map[string]*sql.Stmt{}, nil
	s.Unlock()
	for _, stmt := range kept {
		if stmt != nil {
			err = errors.Join(err, stmt.Close())
		}
	}
	return err
}

// A keptTx runs its queries as the statements that are kept. ExecContext does
// not: a text may hold several, and some drivers would drop all but the first.
type keptTx struct {
	Session
	tx    *sql.Tx
	db    *DB
	used  []string
	execs map[string]*sql.Stmt // they end with tx
}

func (d *DB) session(tx *sql.Tx) *keptTx {
	return &keptTx{Session: tx, tx: tx, db: d, execs: map[string]*sql.Stmt{}}
}

// prepared returns nil for a query that is to be run directly: one that has not
// been prepared, or whose statement may still be in the middle of a result.
func (tx *keptTx) prepared(ctx context.Context, query string) *sql.Stmt {
	stmt := tx.db.kept(query)
	if stmt == nil || slices.Contains(tx.used, query) {
		return nil
	}
	tx.used = append(tx.used, query)
	return tx.tx.StmtContext(ctx, stmt)
}

func (tx *keptTx) PrepareContext(ctx context.Context, query string) (*sql.Stmt, error) {
	if stmt := tx.prepared(ctx, query); stmt != nil {
		return stmt, nil
	}
	return tx.tx.PrepareContext(ctx, query)
}

func (tx *keptTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if stmt := tx.prepared(ctx, query); stmt != nil {
		return stmt.QueryContext(ctx, args...)
	}
	return tx.tx.QueryContext(ctx, query, args...)
}

func (tx *keptTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	if stmt := tx.prepared(ctx, query); stmt != nil {
		return stmt.QueryRowContext(ctx, args...)
	}
	return tx.tx.QueryRowContext(ctx, query, args...)
}

// Exec runs a text that is known to be one statement, and so can be kept.
func (d *DB) Exec(ctx context.Context, in Session, statement string, args ...any) (sql.Result, error) {
	if kept, ok := in.(execer); ok {
		return kept.exec(ctx, statement, args)
	}
	return in.ExecContext(ctx, statement, args...)
}

type execer interface {
	exec(ctx context.Context, statement string, args []any) (sql.Result, error)
}

// exec compiles a statement at most once, however often the transaction runs it.
func (tx *keptTx) exec(ctx context.Context, statement string, args []any) (_ sql.Result, err error) {
	stmt := tx.execs[statement]
	if stmt == nil {
		if stmt, err = tx.PrepareContext(ctx, statement); err != nil {
			return nil, err
		}
		tx.execs[statement] = stmt
	}
	return stmt.ExecContext(ctx, args...)
}
