package sqlstore

import (
	"context"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/history"
)

// checkHistory returns the check of the schema that a [History] needs.
func checkHistory(db *conn.DB, c Config) history.CheckFunc {
	return func(ctx context.Context) (string, error) {
		sources, err := checkBundled(ctx, db, c, []bundledIndex{admissionsIndex(c), auditIndex(c)})
		if err != nil {
			return "", err
		}
		return sources[0], nil
	}
}

// An admissionTable writes the bundled admissions.
type admissionTable struct {
	db     *conn.DB
	config Config
}

func (t admissionTable) putBatch(ctx context.Context, in conn.Session, batch stored.AdmissionBatch) error {
	return historyTables(t.db, t.config).Put(ctx, in, batch)
}
