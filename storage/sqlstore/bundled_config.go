package sqlstore

import (
	"errors"
	"fmt"
	"strings"
)

// Config says where the bundled tables are. Their names begin with listruns_.
type Config struct {
	Dialect Dialect // SQLite or PostgreSQL

	// Schema is the PostgreSQL schema, exactly as the catalogue spells it.
	// [Migrate] creates it if need be. The default is to go by search_path.
	Schema string

	// Progress, if set, is told by [Migrate] which step it is at, such as
	// "indexing runs", and how much of that is done. It is called on Migrate's
	// goroutine while the tables are locked, so it must be quick.
	Progress func(step string, done, total int)
}

func (c Config) validate() error {
	const maxName = 63 // PostgreSQL cuts longer names without a word
	switch {
	case c.Dialect != SQLite && c.Dialect != PostgreSQL:
		return errors.New("sqlstore: Config.Dialect must be SQLite or PostgreSQL")
	case c.Schema != "" && c.Dialect != PostgreSQL:
		return errors.New("sqlstore: Config.Schema is for PostgreSQL only")
	case len(c.Schema) > maxName || strings.ContainsRune(c.Schema, 0):
		return fmt.Errorf("sqlstore: Config.Schema %q is not a name of at most %d bytes", c.Schema, maxName)
	}
	return nil
}
