//go:build !mattn

package dbtest

import (
	_ "github.com/ncruces/go-sqlite3/driver" // registers "sqlite3"
	_ "modernc.org/sqlite"                   // registers "sqlite"
)

var sqliteDrivers = []sqliteDriver{{"ncruces", "sqlite3"}, {"modernc", "sqlite"}}
