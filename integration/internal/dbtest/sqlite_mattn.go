//go:build mattn

package dbtest

import _ "github.com/mattn/go-sqlite3" // registers "sqlite3"

var sqliteDrivers = []sqliteDriver{{"mattn", "sqlite3"}}
