package mongodb

import (
	"context"
	"errors"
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
	return storage.Features{
		SeveralStatuses: true, Ascending: true, Precision: time.Nanosecond, ByFinish: true, Tallies: true,
		Terms: filter.ByLabel | filter.ByID | filter.ByCreated | filter.ByFinished,
	}
}

// searchStep is how many runs a reply covers while a search goes on.
const searchStep = 2000

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if t := storage.TallyOf(page); t != nil {
		return s.tally(ctx, q, t)
	}
	p, direction := newPlan(q), -1
	if q.Ascending {
		direction = 1
	}
	find := options.Find().SetHint(p.index).SetSort(bson.M{p.order: direction}).
		SetBatchSize(int32(q.Limit) + 1) // a full batch would cost a second round trip
	if len(p.rest) == 0 {
		find.SetLimit(int64(q.Limit)).SetProjection(bson.M{"_id": 0, "run": 1})
	} else {
		// The next match may be far off. So a run that does not match comes as its
		// position alone, and the page can end there when the time is up.
		matches := bson.M{"$and": p.rest}
		find.SetProjection(bson.M{"_id": 0,
			"run":    bson.M{"$cond": bson.A{matches, "$run", "$$REMOVE"}},
			"passed": bson.M{"$cond": bson.A{matches, "$$REMOVE", "$" + p.order}},
		})
	}
	runs, err := s.reader(ctx, q.Tenant, p.moving)
	if err != nil {
		return err
	}
	cursor, err := runs.Find(ctx, p.scanned(), find)
	if err != nil {
		return err
	}
	defer release(ctx, cursor)
	for added := 0; added < q.Limit && cursor.Next(ctx); {
		if passed, ok := cursor.Current.Lookup("passed").StringValueOK(); ok {
			cursor.SetBatchSize(searchStep)
			if at, err := parsePosition(passed); err != nil || !storage.Reach(page, at, false) {
				return err
			}
			continue
		}
		// If the field is missing, the page skips the empty bytes.
		_, encoded, _ := cursor.Current.Lookup("run").BinaryOK()
		if added++; !page.AddEncoded(encoded, "") {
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

// reader returns the collection from which to read a tenant's runs, at one
// instant if need be.
func (s *Store) reader(ctx context.Context, t tenant.ID, snapshot bool) (*mongo.Collection, error) {
	if !snapshot {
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
