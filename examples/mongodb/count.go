package mongodb

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// countStep is how many runs are counted between two looks at the deadline.
const countStep = 5000

// tally counts on the server, newest first and in steps, so that the counts are
// useful lower bounds if the deadline comes first. All steps see one snapshot.
func (s *Store) tally(ctx context.Context, q storage.Query, t *storage.Tally) error {
	runs, err := s.reader(ctx, q.Tenant, true)
	if err != nil {
		return err
	}
	session, err := runs.Database().Client().StartSession(options.Session().SetSnapshot(true))
	if err != nil {
		return err
	}
	defer session.EndSession(ctx)
	ctx = mongo.NewSessionContext(ctx, session)

	for left := newPlan(q); ; {
		edge, err := runs.FindOne(ctx, left.scanned(), options.FindOne().SetHint(left.index).
			SetSort(bson.M{left.order: -1}).SetSkip(countStep).SetProjection(bson.M{"_id": 0, left.order: 1})).Raw()
		if errors.Is(err, mongo.ErrNoDocuments) {
			return countAll(ctx, runs, left, t)
		} else if err != nil {
			return err
		}
		step := *left
		step.lo = edge.Lookup(left.order).StringValue()
		if err := countAll(ctx, runs, &step, t); err != nil {
			return err
		}
		if !q.Deadline.IsZero() && time.Now().After(q.Deadline) {
			t.Stop()
			return nil
		}
		left.hi = step.lo + " " // just above the edge, which is still to be counted
	}
}

// countAll adds the runs of a plan in each way that t asks for.
func countAll(ctx context.Context, runs *mongo.Collection, p *plan, t *storage.Tally) error {
	group := func(stages ...any) (*mongo.Cursor, error) {
		return runs.Aggregate(ctx, append(bson.A{bson.M{"$match": p.matched()}}, stages...),
			options.Aggregate().SetHint(p.index).SetBatchSize(countStep))
	}
	err := countWorkflows(ctx, group, t)
	if err == nil && len(t.Labels) > 0 {
		err = countLabels(ctx, group, t)
	}
	if err == nil && len(t.Edges) > 1 {
		err = countBuckets(ctx, group, t)
	}
	return err
}

// A grouper runs the stages of a pipeline over the runs that are to be counted.
type grouper func(stages ...any) (*mongo.Cursor, error)

// A groupRow is a result of $group or $bucket.
type groupRow[Key any] struct {
	Key      Key `bson:"_id"`
	N        int
	Statuses map[string]int `bson:",inline"`
}

func groupRows[Key any](ctx context.Context, group grouper, stages ...any) (rows []groupRow[Key], err error) {
	cursor, err := group(stages...)
	if err == nil {
		err = cursor.All(ctx, &rows)
	}
	return rows, err
}

func countBy(key any) bson.M { return bson.M{"$group": bson.M{"_id": key, "n": bson.M{"$sum": 1}}} }

func countWorkflows(ctx context.Context, group grouper, t *storage.Tally) error {
	key := bson.M{"status": "$status"}
	if t.ByWorkflow {
		key["workflow"], key["name"] = "$workflow", "$name"
	}
	rows, err := groupRows[document](ctx, group, countBy(key))
	for _, row := range rows {
		if t.AddStatus(row.Key.Status, row.N); t.ByWorkflow {
			t.AddWorkflow(row.Key.Workflow, row.Key.Name, row.N)
		}
	}
	return err
}

func countLabels(ctx context.Context, group grouper, t *storage.Tally) error {
	var asked bson.A
	for _, name := range t.Labels {
		asked = append(asked, bson.Regex{Pattern: "^" + regexp.QuoteMeta(labelKey(name, ""))})
	}
	rows, err := groupRows[string](ctx, group,
		bson.M{"$unwind": "$labels"}, bson.M{"$match": bson.M{"labels": bson.M{"$in": asked}}}, countBy("$labels"))
	for _, row := range rows {
		name, value, _ := strings.Cut(row.Key, ":")
		t.AddLabel(name, value, row.N)
	}
	return err
}

func countBuckets(ctx context.Context, group grouper, t *storage.Tally) error {
	edges := make([]string, len(t.Edges))
	for i, edge := range t.Edges {
		edges[i] = position(edge, "")
	}
	sums := bson.M{}
	for status := range filter.AllStatuses.All() {
		sums[string(status)] = bson.M{"$sum": bson.M{"$toInt": bson.M{"$eq": bson.A{"$status", status}}}}
	}
	// The runs outside every bucket get the last edge, at which none starts.
	rows, err := groupRows[string](ctx, group,
		bson.M{"$bucket": bson.M{"groupBy": "$position", "boundaries": edges, "default": edges[len(edges)-1], "output": sums}})
	for _, row := range rows {
		start, err := parsePosition(row.Key)
		if err != nil {
			return err
		}
		for status, n := range row.Statuses {
			t.AddBucket(start.CreatedAt, filter.Status(status), n)
		}
	}
	return err
}
