package sqlstore_test

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// Keep a history in the bundled tables. Pass the store to history.New to serve it.
func ExampleOpenHistory() {
	ctx := context.Background()
	db, err := sql.Open("pgx", "postgres://app@localhost/runs") // import github.com/jackc/pgx/v5/stdlib
	if err != nil {
		log.Fatal(err)
	}
	config := sqlstore.Config{Dialect: sqlstore.PostgreSQL}
	if err := sqlstore.Migrate(ctx, db, config); err != nil {
		log.Fatal(err)
	}

	// This reads the host's own tables, in the transaction of each page.
	readAuthority := func(ctx context.Context, tx sqlstore.HistoryTx, f storage.Fence) (a storage.Authority, err error) {
		err = tx.QueryRowContext(ctx, `
			SELECT k.version, k.active, u.id, u.active, p.version, p.active, m.version, m.active
			FROM api_keys k JOIN users u ON u.id = k.user_id
			JOIN members m ON m.user_id = u.id JOIN projects p ON p.id = m.project_id
			WHERE k.id = $1 AND p.id = $2`, f.CredentialID, f.ProjectID).
			Scan(&a.Credential.Version, &a.Credential.Active, &a.CredentialSubject.ID, &a.IdentityActive,
				&a.Project.Version, &a.Project.Active, &a.Binding.Version, &a.Binding.Active)
		if errors.Is(err, sql.ErrNoRows) {
			return storage.Authority{}, nil // which allows nothing
		}
		a.CredentialSubject.Type = "user"
		return a, err
	}
	store, err := sqlstore.OpenHistory(ctx, db, config, readAuthority)
	if err != nil {
		log.Fatal(err)
	}

	err = store.Put(ctx, storage.Admission{
		Target: storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"},
		Entry:  storage.Entry{RunID: "run-119", Status: "queued", Version: 1, StepCount: 3, AdmittedAtMs: time.Now().UnixMilli()},
	})
	if err != nil && !errors.Is(err, storage.ErrStale) { // stale: a later version got there first
		log.Fatal(err)
	}
}

// Print who has read a project's history.
func ExampleHistory_Audits() {
	var store *sqlstore.History // from OpenHistory

	for record, err := range store.Audits(context.Background(), "acme") {
		if err != nil {
			log.Fatal(err)
		}
		log.Println(time.UnixMilli(record.OccurredAtMs), record.Subject.ID, record.WorkflowID, record.Outcome)
	}
}
