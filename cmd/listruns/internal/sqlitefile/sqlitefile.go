// Package sqlitefile reads another program's SQLite database, and leaves no trace.
//
// SQLite's own read-only mode does leave one. In WAL mode a database has two more
// files while it is open: the log, NAME-wal, and its index, NAME-shm. A reader that
// finds none creates them and cannot remove them. If the reader is another user, the
// database's owner can then no longer write.
//
// So a connection here works in one of two ways. If both files are there, it joins
// the programs that use them, like any reader. If not, it reads alone, and keeps the
// index in its own memory. A writer that comes meanwhile does not know of it, so
// such a connection checks after each read that the file has not changed.
package sqlitefile

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net/url"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"
	sqlite "github.com/ncruces/go-sqlite3/driver"
)

// ErrChanged ends a read that could otherwise have mixed two states of the
// database. It takes a program that opens the database and checkpoints it, all
// within that read. The next read sees the new state.
const ErrChanged = sqlite3.IOERR_DATA

// Open returns a pool for the database at an absolute path. A connection serves one
// query or transaction, so each sees the database as it is then, and nothing is held
// open between them.
func Open(path string) *sql.DB {
	registerFileSystems()
	return sql.OpenDB(connector{path})
}

type connector struct{ path string }

func (connector) Driver() driver.Driver { return &sqlite.SQLite{} }

// Connect tries each way in turn, since the host may come or go between two tries.
func (c connector) Connect(ctx context.Context) (conn driver.Conn, err error) {
	const tries = 50
	for range tries {
		conn, err = c.connect(ctx, "vfs="+joinedName)
		if errors.Is(err, errOtherWay) {
			// In this locking mode, SQLite keeps the log's index in memory.
			conn, err = c.connect(ctx, "vfs="+aloneName+"&_pragma=locking_mode(exclusive)")
		}
		if !errors.Is(err, errOtherWay) && !errors.Is(err, ErrChanged) {
			break
		}
	}
	return conn, err
}

func (c connector) connect(ctx context.Context, options string) (driver.Conn, error) {
	uri := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(c.path), RawQuery: "mode=ro&_pragma=busy_timeout(10000)&" + options}
	inner, err := new(sqlite.SQLite).OpenConnector(uri.String())
	if err != nil {
		return nil, err
	}
	opened, err := inner.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := singleUse{opened.(sqlite.Conn)}
	if err := openLog(ctx, conn.Raw()); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// openLog reads the database, since SQLite opens its log no sooner.
func openLog(ctx context.Context, conn *sqlite3.Conn) error {
	previous := conn.SetInterrupt(ctx)
	defer conn.SetInterrupt(previous)
	return conn.Exec("SELECT 1 FROM sqlite_schema LIMIT 1")
}

// singleUse is a connection that the pool does not keep.
type singleUse struct{ sqlite.Conn }

// IsValid implements [driver.Validator].
func (singleUse) IsValid() bool { return false }
