package sqlstore_test

import (
	"context"
	"database/sql"
	"errors"
	"log"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// Keep runs in the bundled tables. Pass the store to runlist.New to list them.
func ExampleOpen() {
	ctx := context.Background()
	db, err := sql.Open("sqlite", "runs.db") // import a driver, such as modernc.org/sqlite
	if err != nil {
		log.Fatal(err)
	}
	config := sqlstore.Config{Dialect: sqlstore.SQLite}
	if err := sqlstore.Migrate(ctx, db, config); err != nil { // once for each deployment
		log.Fatal(err)
	}
	store, err := sqlstore.Open(ctx, db, config)
	if err != nil {
		log.Fatal(err)
	}

	run := storage.Run{
		ID:        tenant.RunID{Tenant: "acme", Opaque: "01KDVDNA0060R30C1G60R30C1H"},
		CreatedAt: time.Now(), WorkflowID: "nightly", Status: filter.Pending,
		Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
	if err := store.Put(ctx, run); err != nil {
		log.Fatal(err)
	}
}

// Finish a run without losing what another writer has changed in it.
func ExampleStore_Update() {
	var store *sqlstore.Store // from Open
	id := tenant.RunID{Tenant: "acme", Opaque: "01KDVDNA0060R30C1G60R30C1H"}

	err := store.Update(context.Background(), id, func(run *storage.Run) error {
		run.Status, run.CompletedAt = filter.Completed, time.Now()
		return nil
	})
	if errors.Is(err, storage.ErrNotFound) {
		log.Print("the run has been deleted")
	} else if err != nil {
		log.Fatal(err)
	}
}

// Record a run and queue its work in one transaction.
func ExampleStore_In() {
	var (
		db    *sql.DB
		store *sqlstore.Store // from Open, on db
	)
	enqueue := func(ctx context.Context, run storage.Run) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		if err = store.In(tx).Put(ctx, run); err == nil {
			_, err = tx.ExecContext(ctx, "INSERT INTO queue (run_id) VALUES ($1)", run.ID.String())
		}
		if err != nil {
			return errors.Join(err, tx.Rollback())
		}
		return tx.Commit()
	}
	if err := enqueue(context.Background(), storage.Run{ /* as for Put */ }); err != nil {
		log.Fatal(err)
	}
}
