package mongodb

import (
	"context"
	"errors"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

type document struct {
	// MongoDB keeps _id unique only within a shard. That is enough, because this
	// one begins with the tenant, whose runs are all on one shard.
	ID       string        `bson:"_id"`
	Tenant   tenant.ID     `bson:"tenant"`
	Workflow string        `bson:"workflow"`
	Status   filter.Status `bson:"status"`
	Name     string        `bson:"name,omitempty"` // of the workflow
	Position string        `bson:"position"`
	Finished string        `bson:"finished,omitempty"` // the position by finish time
	Labels   []string      `bson:"labels"`             // each name, and the labelKey of each value
	Run      []byte        `bson:"run"`
}

func newDocument(r *storage.Run) (document, error) {
	encoded, err := storage.Encode(r)
	if err != nil {
		return document{}, err
	}
	facts := r.Facts()
	doc := document{
		ID: r.ID.String(), Tenant: r.ID.Tenant, Workflow: r.WorkflowID, Name: facts.WorkflowName, Status: r.Status,
		Position: position(r.CreatedAt, r.ID.Opaque), Run: encoded,
	}
	if !r.CompletedAt.IsZero() {
		doc.Finished = position(r.CompletedAt, r.ID.Opaque)
	}
	for _, label := range facts.Labels {
		doc.Labels = append(doc.Labels, label.Name, labelKey(label.Name, label.Value))
	}
	slices.Sort(doc.Labels)
	doc.Labels = slices.Compact(doc.Labels)
	return doc, nil
}

// labelKey is unambiguous, since a label's name has no colon.
func labelKey(name, value string) string { return name + ":" + value }

// byID names the tenant too, or the router would ask every shard.
func byID(id tenant.RunID) bson.M { return bson.M{"tenant": id.Tenant, "_id": id.String()} }

// Insert adds new runs. An invalid run refuses them all; after any other error,
// some may have been added. [mongo.IsDuplicateKeyError] tells that an id is taken.
func (s *Store) Insert(ctx context.Context, runs ...storage.Run) (err error) {
	if len(runs) == 0 {
		return nil
	}
	docs := make([]document, len(runs))
	for i := range runs {
		if docs[i], err = newDocument(&runs[i]); err != nil {
			return err
		}
	}
	_, err = s.runs.InsertMany(ctx, docs)
	return err
}

// Update replaces a run. It returns [storage.ErrNotFound] if there is none, and
// [storage.ErrCreatedAtChanged] if that would move it in the list.
func (s *Store) Update(ctx context.Context, run storage.Run) error {
	doc, err := newDocument(&run)
	if err != nil {
		return err
	}
	where := byID(run.ID)
	where["position"] = doc.Position
	if result, err := s.runs.ReplaceOne(ctx, where, doc); err != nil || result.MatchedCount == 1 {
		return err
	}
	if _, err := s.Get(ctx, run.ID); err != nil {
		return err
	}
	return storage.ErrCreatedAtChanged
}

// Get returns a run, or [storage.ErrNotFound].
func (s *Store) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	var doc document
	switch err := s.runs.FindOne(ctx, byID(id)).Decode(&doc); {
	case errors.Is(err, mongo.ErrNoDocuments):
		return storage.Run{}, storage.ErrNotFound
	case err != nil:
		return storage.Run{}, err
	}
	return storage.Decode(doc.Run)
}

// Delete removes a run, if it exists.
func (s *Store) Delete(ctx context.Context, id tenant.RunID) error {
	_, err := s.runs.DeleteOne(ctx, byID(id))
	return err
}
