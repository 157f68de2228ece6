package mongodb

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Features implements [storage.Describer].
func (*Store) Features() storage.Features {
	return storage.Features{SeveralStatuses: true, Ascending: true, Precision: time.Nanosecond}
}

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	beyond, direction := "$lt", -1
	if q.Ascending {
		beyond, direction = "$gt", 1
	}
	where := match(q.Tenant, q.Filter)
	if q.After != nil {
		where["position"] = bson.M{beyond: position(q.After.CreatedAt, q.After.TieKey)}
	}
	runs, err := s.reader(ctx, q.Tenant, q.Filter)
	if err != nil {
		return err
	}
	cursor, err := runs.Find(ctx, where, options.Find().
		SetHint(index(q.Filter.Fields())).
		SetSort(bson.M{"position": direction}).
		SetLimit(int64(q.Limit)).
		SetBatchSize(int32(q.Limit)+1). // a full batch would cost a second round trip
		SetProjection(bson.M{"_id": 0, "run": 1}))
	if err != nil {
		return err
	}
	defer release(ctx, cursor)
	for cursor.Next(ctx) {
		// If the field is missing, the page refuses the empty bytes.
		_, encoded, _ := cursor.Current.Lookup("run").BinaryOK()
		if !page.AddEncoded(encoded, "") {
			return nil
		}
	}
	return cursor.Err()
}

// release closes a cursor even if ctx has ended, or the server would keep it open.
func release(ctx context.Context, cursor *mongo.Cursor) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = cursor.Close(ctx) // the page is right either way
}

// CountRuns implements [storage.Counter].
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	within := bson.M{"$gte": ""}
	if since := q.Created.Since; !since.IsZero() {
		within["$gte"] = position(since, "")
	}
	if until := q.Created.Until; !until.IsZero() {
		within["$lt"] = position(until, "")
	}
	where := match(q.Tenant, q.Filter)
	where["position"] = within
	runs, err := s.reader(ctx, q.Tenant, q.Filter)
	if err != nil {
		return 0, err
	}
	n, err := runs.CountDocuments(ctx, where, options.Count().SetHint(index(q.Filter.Fields())).SetLimit(int64(q.Limit)))
	return int(n), err
}

func match(t tenant.ID, f filter.Filter) bson.M {
	where := bson.M{"tenant": t}
	if f.WorkflowID != "" {
		where["workflow"] = f.WorkflowID
	}
	if f.Statuses != 0 {
		where["status"] = bson.M{"$in": slices.Collect(f.Statuses.All())}
	}
	return where
}

// reader returns the collection from which to read the runs that match f.
//
// A plain read sees writes that are made while it runs, so it could miss a run
// that moves between two of the statuses. Those need a snapshot.
func (s *Store) reader(ctx context.Context, t tenant.ID, f filter.Filter) (*mongo.Collection, error) {
	if f.Statuses.Len() < 2 {
		return s.runs, nil
	}
	// A router takes the snapshot at the last time that it has heard of, which
	// can be before a write through another router. Any reply from the tenant's
	// shard brings the time up to date.
	if _, err := s.Get(ctx, tenant.RunID{Tenant: t}); err != nil && !errors.Is(err, storage.ErrNotFound) {
		return nil, err
	}
	return s.snapshot, nil
}
