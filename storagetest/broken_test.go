package storagetest_test

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

type query = storage.Query

// A brokenStore is a table with one mistake, and the rule that names it.
type brokenStore struct {
	rule, mistake string
	apply         func(*table)
}

var brokenStores = slices.Concat(brokenRuns, brokenTenants, brokenOrders, brokenFilters, brokenLimits, brokenRanges, brokenChanges, brokenCalls,
	brokenSizes, brokenTimes, brokenKeys, brokenCaches, brokenWrappers, brokenSearches, brokenHints, able(brokenTerms, brokenFinishes, brokenTallies, brokenExprs, brokenSubtly))

func TestEveryRuleCatchesAStore(t *testing.T) {
	for _, name := range storagetest.RuleNames() {
		assert.True(t, slices.ContainsFunc(brokenStores, func(b brokenStore) bool { return b.rule == name }), name)
	}
}

func TestDeadlockIsReportedUnderItsRule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, never := newTable(), make(chan struct{})
		defer close(never)
		store.find = func(query) []*row { <-never; return nil }
		result := storagetest.CheckRule(t.Context(), "limit/releases", store.Harness)
		assert.Contains(t, result.Explain(), "the rule did not finish")
	})
}

func cut(s string, n int) string { return s[:min(n, len(s))] }

// throughAny parses and writes JSON again, with numbers as float64.
func throughAny(raw json.RawMessage) json.RawMessage {
	var v any
	if json.Unmarshal(raw, &v) != nil {
		return raw
	}
	raw, _ = json.Marshal(v)
	return raw
}

var brokenRuns = []brokenStore{
	{"run/required", "a status read back as a similar one", func(t *table) {
		t.read = func(r *storage.Run) {
			r.Status = filter.Status(strings.Replace(string(r.Status), "cancelling", "cancelled", 1))
		}
	}},
	{"run/required", "the host's own spelling of a status", func(t *table) {
		t.read = func(r *storage.Run) { r.Status = filter.Status(strings.ReplaceAll(string(r.Status), "-", "_")) }
	}},
	{"run/required", "an id padded by CHAR(n)", func(t *table) {
		t.read = func(r *storage.Run) { r.ID.Opaque = fmt.Sprintf("%-40s", r.ID.Opaque) }
	}},
	{"run/required", "encoded bytes that went through a text column", func(t *table) {
		t.emit = func(_ context.Context, rows []*row, page storage.Page) error {
			for _, r := range rows {
				encoded, err := storage.Encode(&r.Run)
				if err != nil || !page.AddEncoded([]byte(strings.ReplaceAll(string(encoded), "\x00", "")), "") {
					return err
				}
			}
			return nil
		}
	}},
	{"run/created_at", "a timestamp without its zone", func(t *table) {
		t.write = func(r *row) (err error) {
			const layout = "2006-01-02 15:04:05.999999999"
			r.CreatedAt, err = time.Parse(layout, r.CreatedAt.Format(layout))
			return err
		}
	}},
	{"order/close_times", "a column coarser than is declared", func(t *table) { t.coarse(time.Microsecond) }},
	{"run/longest", "VARCHAR(64) that cuts silently", func(t *table) {
		t.write = func(r *row) error { r.WorkflowID = cut(r.WorkflowID, 64); return nil }
	}},
	{"run/longest", "a sort by the first 64 bytes of the id", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int {
			a.TieKey, b.TieKey = cut(a.TieKey, 64), cut(b.TieKey, 64)
			return a.Compare(b)
		})
	}},
	{"run/owner", "the subject's actor is not read", func(t *table) {
		t.read = func(r *storage.Run) { r.Owner.Subject.Actor = nil }
	}},
	{"payload/members", "a member is not read", func(t *table) { t.read = func(r *storage.Run) { r.Error = nil } }},
	{"payload/members", "numbers pass through float64", func(t *table) {
		t.NormalizesJSON = true
		t.read = func(r *storage.Run) { r.Inputs = throughAny(r.Inputs) }
	}},
	{"payload/members", "tags are joined by commas", func(t *table) {
		t.read = func(r *storage.Run) {
			if r.Tags != nil {
				r.Tags = strings.Split(strings.Join(r.Tags, ","), ",")
			}
		}
	}},
	{"payload/members", "a column of three-byte UTF-8", func(t *table) {
		t.read = func(r *storage.Run) { r.Metadata = []byte(strings.ReplaceAll(string(r.Metadata), "😀", "?")) }
	}},
	{"payload/members", "two columns are swapped", func(t *table) {
		t.read = func(r *storage.Run) { r.Inputs, r.Variables = r.Variables, r.Inputs }
	}},
	{"payload/absent", "a reused Run keeps the last row's error", func(t *table) {
		var last *storage.RunError
		t.read = func(r *storage.Run) { last = cmp.Or(r.Error, last); r.Error = last }
	}},
	{"payload/absent", "NULL is read as zero", func(t *table) {
		t.read = func(r *storage.Run) { r.EngineVersion = cmp.Or(r.EngineVersion, new(int64)) }
	}},
	{"payload/numbers", "jsonb without a declaration", func(t *table) {
		t.read = func(r *storage.Run) { r.Inputs = []byte(strings.ReplaceAll(string(r.Inputs), "1e3", "1000")) }
	}},
	{"payload/large", "TEXT cuts at 64 KiB", func(t *table) {
		t.write = func(r *row) error { r.NodeStates = []byte(cut(string(r.NodeStates), 65535)); return nil }
	}},
}

func sameNumber(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && x == y
}

func like(stored, pattern string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "_", ".") + "$").MatchString(stored)
}

func anyTenant(string, string) bool { return true }

// tied is the second half of: created < ? OR created = ? AND id < ?
func tied(t *table, r *row, q query) bool {
	return q.After != nil && r.CreatedAt.Equal(q.After.CreatedAt) && t.beyond(r, q)
}

var brokenTenants = []brokenStore{
	{"tenant/isolation", "no tenant in the query", func(t *table) { t.sameTenant = anyTenant }},
	{"tenant/isolation", "no tenant in the query, and the query's on each row", func(t *table) {
		var asked tenant.ID
		t.sameTenant = anyTenant
		t.onQuery(func(q *query) { asked = q.Tenant })
		t.read = func(r *storage.Run) { r.ID.Tenant = asked }
	}},
	{"tenant/isolation", "a table of one tenant serves anyone", func(t *table) {
		t.Tenants, t.sameTenant = storagetest.OneOf("acme"), anyTenant
	}},
	{"filter/every_page", "the keyset's OR lacks parentheses", func(t *table) {
		where := t.where
		t.where = func(r *row, q query) bool { return where(r, q) || tied(t, r, q) }
	}},
	{"tenant/every_query", "the index of statuses has no tenant", func(t *table) {
		t.where = func(r *row, q query) bool {
			return (q.Filter.Statuses != 0 || t.owns(r, q)) && t.matches(r, q) && (q.After == nil || t.beyond(r, q))
		}
	}},
	{"tenant/case", "a case-insensitive column", func(t *table) { t.sameTenant = strings.EqualFold }},
	{"tenant/prefix", "a key prefix without a separator", func(t *table) { t.sameTenant = strings.HasPrefix }},
	{"tenant/prefix", "an unanchored match of tenant/", func(t *table) { t.sameTenant = strings.HasSuffix }},
	{"tenant/wildcards", "LIKE", func(t *table) { t.sameTenant = like }},
	{"tenant/wildcards", "a regular expression", func(t *table) {
		t.sameTenant = func(stored, asked string) bool { return regexp.MustCompile("^" + asked + "$").MatchString(stored) }
	}},
	{"tenant/anonymous", "anon: is stripped", func(t *table) {
		t.onQuery(func(q *query) { q.Tenant = tenant.ID(strings.TrimPrefix(string(q.Tenant), "anon:")) })
	}},
	{"tenant/numbers", "a text column with numeric affinity", func(t *table) { t.sameTenant = sameNumber }},
	{"tenant/numbers", "an integer column takes 07", func(t *table) { t.Tenants, t.sameTenant = storagetest.Integer(0), sameNumber }},
	{"tenant/numbers", "a uuid column takes any spelling", func(t *table) {
		t.Tenants = storagetest.UUID()
		t.sameTenant = func(stored, asked string) bool {
			return strings.ReplaceAll(stored, "-", "") == strings.ReplaceAll(asked, "-", "")
		}
	}},
	{"tenant/unknown", "no rows is an error", func(t *table) {
		t.bind = func(q *query) error {
			if len(t.all(*q)) == 0 {
				return sql.ErrNoRows
			}
			return nil
		}
	}},
	{"tenant/unknown", "a tenant that is no integer is an error", func(t *table) {
		t.Tenants = storagetest.Integer(0)
		t.bind = func(q *query) error { _, err := strconv.Atoi(string(q.Tenant)); return err }
	}},
}

func bySeq(a, b *row) int { return a.seq - b.seq }

func byTimeThenSeq(a, b *row) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), bySeq(a, b)) }

var brokenOrders = []brokenStore{
	{"order/newest_first", "DESC is missing", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int { return b.Compare(a) })
	}},
	{"order/newest_first", "sorted by id", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int { return strings.Compare(a.TieKey, b.TieKey) })
	}},
	{"order/next_page", "the position is ignored", func(t *table) { t.onQuery(func(q *query) { q.After = nil }) }},
	{"order/next_page", "<= for <", func(t *table) {
		t.beyond = func(r *row, q query) bool { return direction(q)*r.Position().Compare(*q.After) >= 0 }
	}},
	{"order/equal_times", "the position is compared by time alone", byTimeAlone},
	{"order/equal_times", "ORDER BY lacks the id", func(t *table) { t.orderBy = byTimeThenSeq }},
	{"order/equal_times", "ORDER BY created DESC, id", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int {
			return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), strings.Compare(b.TieKey, a.TieKey))
		})
	}},
	{"order/time_before_id", "sorted by time, cut by id", func(t *table) {
		t.beyond = func(r *row, q query) bool { return r.ID.Opaque < q.After.TieKey }
	}},
	{"order/time_before_id", "created <= ? AND id < ?", func(t *table) {
		t.beyond = func(r *row, q query) bool {
			return !r.CreatedAt.After(q.After.CreatedAt) && r.ID.Opaque < q.After.TieKey
		}
	}},
	{"order/close_times", "the position is bound in milliseconds", func(t *table) {
		t.Precision = time.Microsecond
		t.onPosition(func(p *storage.Position) { p.CreatedAt = p.CreatedAt.Truncate(time.Millisecond) })
	}},
	{"order/close_times", "a sorted set scored by float64", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int {
			return cmp.Or(cmp.Compare(float64(a.CreatedAt.UnixNano()), float64(b.CreatedAt.UnixNano())), strings.Compare(a.TieKey, b.TieKey))
		})
	}},
	{"order/fractions", "times as RFC3339Nano text", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int {
			return strings.Compare(a.CreatedAt.Format(time.RFC3339Nano)+a.TieKey, b.CreatedAt.Format(time.RFC3339Nano)+b.TieKey)
		})
	}},
	{"order/fractions", "nanoseconds without leading zeros", func(t *table) {
		text := func(p storage.Position) string {
			return fmt.Sprint(p.CreatedAt.Unix(), ".", p.CreatedAt.Nanosecond(), ".", p.TieKey)
		}
		t.orderByKey(func(a, b storage.Position) int { return strings.Compare(text(a), text(b)) })
	}},
	{"order/not_started", "sorted by the start time first", func(t *table) {
		t.orderBy = func(a, b *row) int {
			return cmp.Or(a.StartedAt.Compare(b.StartedAt), a.Position().Compare(b.Position()))
		}
	}},
	{"order/bytewise", "a linguistic collation", func(t *table) {
		fold := strings.NewReplacer("-", "", "_", "", ".", "", "~", "")
		t.orderByKey(func(a, b storage.Position) int {
			return cmp.Or(a.CreatedAt.Compare(b.CreatedAt),
				strings.Compare(strings.ToLower(fold.Replace(a.TieKey)), strings.ToLower(fold.Replace(b.TieKey))), a.Compare(b))
		})
	}},
	{"order/tie_keys", "a sequence number without padding", func(t *table) {
		t.write = func(r *row) error { r.TieKey = strconv.Itoa(r.seq); return nil }
		t.orderByKey(func(a, b storage.Position) int {
			return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), len(a.TieKey)-len(b.TieKey), a.Compare(b))
		})
	}},
	{"order/tie_keys", "a tie key that is not unique", func(t *table) {
		t.write = func(r *row) error { r.TieKey = r.WorkflowID; return nil }
		t.orderBy = byTimeThenSeq
	}},
	{"order/next_page", "sorted by a tie key that is not given", func(t *table) {
		t.write = func(r *row) error { r.TieKey = fmt.Sprintf("%09d", r.seq); return nil }
		t.read = func(r *storage.Run) { r.TieKey = "" }
	}},
}

func byTimeAlone(t *table) {
	t.beyond = func(r *row, q query) bool { return direction(q)*r.CreatedAt.Compare(q.After.CreatedAt) > 0 }
}

var brokenFilters = []brokenStore{
	{"filter/none", "cancelled runs are hidden by default", func(t *table) {
		t.onQuery(func(q *query) {
			q.Filter.Statuses = cmp.Or(q.Filter.Statuses, filter.AllStatuses&^filter.Statuses(filter.Cancelled))
		})
	}},
	{"filter/workflow", "ignored", func(t *table) { t.onQuery(func(q *query) { q.Filter.WorkflowID = "" }) }},
	{"filter/workflow_exact", "case-insensitive", func(t *table) { t.sameWorkflow = strings.EqualFold }},
	{"filter/workflow_exact", "a substring", func(t *table) { t.sameWorkflow = strings.Contains }},
	{"filter/workflow_exact", "LIKE", func(t *table) { t.sameWorkflow = like }},
	{"filter/workflow_exact", "an integer column takes 07", func(t *table) {
		t.Workflows, t.sameWorkflow = storagetest.Integer(0), sameNumber
	}},
	{"filter/status", "ignored", func(t *table) { t.onQuery(func(q *query) { q.Filter.Statuses = 0 }) }},
	{"filter/status", "every waiting status is one", func(t *table) {
		waiting := filter.Statuses(filter.WaitingApproval, filter.WaitingInput, filter.WaitingExternal)
		t.onQuery(func(q *query) {
			if q.Filter.Statuses&waiting != 0 {
				q.Filter.Statuses |= waiting
			}
		})
	}},
	{"filter/no_match", "a label that the enum lacks is an error", func(t *table) {
		t.Statuses = threeStatuses
		t.bind = func(q *query) error {
			if q.Filter.Statuses&^threeStatuses != 0 {
				return errors.New("invalid input value for enum")
			}
			return nil
		}
	}},
	{"filter/no_match", "an unmapped status drops the filter", func(t *table) {
		t.Statuses = threeStatuses
		t.onQuery(func(q *query) { q.Filter.Statuses &= threeStatuses })
	}},
	{"filter/combined", "else if", func(t *table) {
		t.onQuery(func(q *query) {
			if q.Filter.WorkflowID != "" {
				q.Filter.Statuses = 0
			}
		})
	}},
	{"filter/every_page", "later pages lack the filter", func(t *table) {
		t.onQuery(func(q *query) {
			if q.After != nil {
				q.Filter = filter.Filter{}
			}
		})
	}},
	{"filter/every_page", "the keyset's OR escapes the filter", func(t *table) {
		where := t.where
		t.where = func(r *row, q query) bool { return where(r, q) || t.owns(r, q) && tied(t, r, q) }
	}},
	{"filter/rare", "filtered after the limit", func(t *table) { filterAfter(t, func(q query) int { return q.Limit }) }},
	{"filter/rare", "gives up after 1000 rows", func(t *table) { filterAfter(t, func(query) int { return 1000 }) }},
	{"filter/several_statuses", "Filter.Status is used alone", func(t *table) {
		t.onQuery(func(q *query) {
			if q.Filter.Status() == "" {
				q.Filter.Statuses = 0
			}
		})
	}},
	{"filter/several_statuses", "joined but not merged", func(t *table) {
		t.find = func(q query) []*row { return first(q.Limit, t.eachStatus(q, func() {})) }
	}},
	{"ascending/filters", "the ascending query of later pages lacks one of two filters", rareCombination},
	{"random/model", "a statement for three statuses lacks the workflow", func(t *table) {
		t.onQuery(func(q *query) {
			if q.Filter.Statuses.Len() == 3 {
				q.Filter.WorkflowID = ""
			}
		})
	}},
}

func rareCombination(t *table) {
	t.onQuery(func(q *query) {
		if q.Ascending && q.After != nil && q.Filter.Statuses.Len() > 1 {
			q.Filter.WorkflowID = ""
		}
	})
}

func filterAfter(t *table, read func(query) int) {
	t.find = func(q query) []*row {
		unfiltered := q
		unfiltered.Filter = filter.Filter{}
		return first(q.Limit, slices.DeleteFunc(first(read(q), t.all(unfiltered)), func(r *row) bool { return !t.matches(r, q) }))
	}
}

var brokenLimits = []brokenStore{
	{"limit/exact", "ignored", func(t *table) { t.find = t.all }},
	{"limit/exact", "one is added again", func(t *table) { t.onQuery(func(q *query) { q.Limit++ }) }},
	{"limit/exact", "the extra row is taken off", func(t *table) { t.onQuery(func(q *query) { q.Limit-- }) }},
	{"limit/every_query", "the ascending query lacks it", func(t *table) {
		t.onQuery(func(q *query) { q.Limit += 100 * max(0, direction(*q)) })
	}},
	{"limit/large", "clamped to 100", func(t *table) { t.onQuery(func(q *query) { q.Limit = min(q.Limit, 100) }) }},
	{"limit/large", "clamped to 1000", func(t *table) { t.onQuery(func(q *query) { q.Limit = min(q.Limit, 1000) }) }},
	{"limit/early_stop", "the result of Add is ignored", func(t *table) {
		t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
			for _, r := range rows {
				t.add(page, r)
			}
			return ctx.Err()
		}
	}},
	{"limit/early_stop", "the iterator's stop error escapes", func(t *table) {
		t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
			for _, r := range rows {
				if !t.add(page, r) {
					return errors.New("stop iteration")
				}
			}
			return ctx.Err()
		}
	}},
	{"limit/releases", "an early return skips rows.Close", func(t *table) {
		open := 0
		t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
			if open++; open > 100 {
				return errors.New("too many clients already")
			}
			for _, r := range rows {
				if !t.add(page, r) {
					return nil
				}
			}
			open--
			return ctx.Err()
		}
	}},
}

func onCount(t *table, change func(*storage.CountQuery)) {
	count := t.count
	t.count = func(q storage.CountQuery) int { change(&q); return count(q) }
}

var brokenRanges = []brokenStore{
	{"ascending/order", "a descending page is reversed", func(t *table) {
		t.find = func(q query) []*row {
			rows := t.all(q)
			if q.Ascending {
				return rows[max(0, len(rows)-q.Limit):]
			}
			return first(q.Limit, rows)
		}
	}},
	{"ascending/order", "the comparison is not turned around", func(t *table) {
		t.beyond = func(r *row, q query) bool { return r.Position().Compare(*q.After) < 0 }
	}},
	{"range/start", "an empty tie key means no position", func(t *table) {
		t.onQuery(func(q *query) {
			if q.After != nil && q.After.TieKey == "" {
				q.After = nil
			}
		})
	}},
	{"range/start", "an empty tie key is cast to uuid", func(t *table) {
		t.bind = func(q *query) error {
			if q.After != nil && q.After.TieKey == "" {
				return errors.New(`invalid input syntax for type uuid: ""`)
			}
			return nil
		}
	}},
	{"range/start", "created > ? for an ascending range", func(t *table) {
		beyond := t.beyond
		t.beyond = func(r *row, q query) bool {
			return beyond(r, q) && (q.After.TieKey != "" || !r.CreatedAt.Equal(q.After.CreatedAt))
		}
	}},
	{"range/far", "seconds in 32 bits", func(t *table) {
		t.onPosition(func(p *storage.Position) {
			p.CreatedAt = time.Unix(int64(int32(p.CreatedAt.Unix())), int64(p.CreatedAt.Nanosecond()))
		})
	}},
	{"range/far", "a key of unsigned nanoseconds", func(t *table) {
		t.orderByKey(func(a, b storage.Position) int {
			return cmp.Or(cmp.Compare(uint64(a.CreatedAt.UnixNano()), uint64(b.CreatedAt.UnixNano())), a.Compare(b))
		})
	}},
	{"range/precision", "declared finer than the column", func(t *table) {
		t.coarse(time.Millisecond)
		t.Precision = time.Millisecond
	}},
	{"range/precision", "declared coarser than the harness", func(t *table) {
		t.features.Precision, t.Precision = time.Second, time.Millisecond
	}},
	{"count/matches", "the filter is ignored", func(t *table) {
		onCount(t, func(q *storage.CountQuery) { q.Filter = filter.Filter{} })
	}},
	{"count/matches", "the tenant is ignored", func(t *table) {
		onCount(t, func(q *storage.CountQuery) { q.Tenant = t.snapshot()[1].ID.Tenant })
	}},
	{"count/limit", "SELECT count(*) … LIMIT", func(t *table) { onCount(t, func(q *storage.CountQuery) { q.Limit = 1 << 30 }) }},
	{"count/range", "BETWEEN", func(t *table) {
		onCount(t, func(q *storage.CountQuery) {
			if !q.Created.Until.IsZero() {
				q.Created.Until = q.Created.Until.Add(1)
			}
		})
	}},
	{"count/range", "UnixNano of any year", func(t *table) {
		onCount(t, func(q *storage.CountQuery) {
			if !q.Created.Until.IsZero() {
				q.Created.Until = time.Unix(0, q.Created.Until.UnixNano())
			}
		})
	}},
}

var brokenChanges = []brokenStore{
	{"order/equal_times", "the tie key is an offset", func(t *table) {
		t.find = func(q query) (rows []*row) {
			skip := 0
			if q.After != nil {
				skip, _ = strconv.Atoi(q.After.TieKey)
			}
			q.After = nil
			for i, r := range t.all(q) {
				if r = new(*r); i >= skip {
					r.TieKey = strconv.Itoa(i + 1)
					rows = append(rows, r)
				}
			}
			return first(q.Limit, rows)
		}
	}},
	{"change/new_runs", "the first page is cached", func(t *table) {
		find, cache := t.find, new(sync.Map)
		t.find = func(q query) []*row {
			rows, _ := cache.LoadOrStore(fmt.Sprint(q), find(q))
			return rows.([]*row)
		}
	}},
	{"order/newest_first", "an append-only log is taken to be in order", func(t *table) { t.orderBy = bySeq }},
	{"change/late_commit", "an index takes in only what is newer than its last entry", func(t *table) {
		var last time.Time
		t.Insert = func(ctx context.Context, runs ...storage.Run) error {
			runs = slices.DeleteFunc(slices.Clone(runs), func(r storage.Run) bool { return r.CreatedAt.Before(last) })
			for _, r := range runs {
				last = slices.MaxFunc([]time.Time{last, r.CreatedAt}, time.Time.Compare)
			}
			return t.insert(ctx, runs...)
		}
	}},
	{"change/deleted", "a soft delete", func(t *table) { t.Delete = func(context.Context, tenant.RunID) error { return nil } }},
	{"change/deleted_position", "the position is looked up", func(t *table) {
		t.find = func(q query) []*row {
			if q.After != nil && !slices.ContainsFunc(t.snapshot(), func(r *row) bool { return r.ID.Opaque == q.After.TieKey }) {
				return nil
			}
			return first(q.Limit, t.all(q))
		}
	}},
	{"change/deleted_position", "seek, then skip one", func(t *table) {
		t.beyond = func(r *row, q query) bool { return direction(q)*r.Position().Compare(*q.After) >= 0 }
		t.find = func(q query) []*row {
			rows := t.all(q)
			if q.After != nil && len(rows) > 0 {
				rows = rows[1:]
			}
			return first(q.Limit, rows)
		}
	}},
	{"change/keeps_place", "ON UPDATE CURRENT_TIMESTAMP", func(t *table) {
		t.Update = func(_ context.Context, runs ...storage.Run) error {
			t.change(runs[0].ID, func(r *row) { r.Status, r.CreatedAt = runs[0].Status, time.Now() })
			return nil
		}
	}},
	{"change/keeps_place", "REPLACE draws a new rowid, which is the tie key", func(t *table) {
		t.write = func(r *row) error { r.TieKey = fmt.Sprintf("%09d", r.seq); return nil }
		t.Update = func(ctx context.Context, runs ...storage.Run) error {
			return errors.Join(t.delete(ctx, runs[0].ID), t.insert(ctx, runs...))
		}
	}},
	{"change/status", "the status column is not updated with the snapshot", func(t *table) {
		t.write = func(r *row) error { r.column = r.Status; return nil }
		t.matches = func(r *row, q query) bool { return q.Filter.Match(r.WorkflowID, r.column) }
	}},
}

func roundTrip() { time.Sleep(200 * time.Microsecond) }

var brokenCalls = []brokenStore{
	{"context/cancelled", "context.Background", func(t *table) {
		emit := t.emit
		t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
			return emit(context.WithoutCancel(ctx), rows, page)
		}
	}},
	{"context/mid_page", "rows.Err is not checked", func(t *table) {
		emit := t.emit
		t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
			err := ctx.Err()
			_ = emit(ctx, rows, page)
			return err
		}
	}},
	{"concurrent/readers", "the query's arguments are a field of the store", func(t *table) {
		var mu sync.Mutex
		var args query
		t.find = func(q query) []*row {
			mu.Lock()
			args = q
			mu.Unlock()
			roundTrip()
			mu.Lock()
			defer mu.Unlock()
			return first(args.Limit, t.all(args))
		}
	}},
	{"concurrent/writers", "an update is a delete and an insert, in no transaction", func(t *table) {
		t.Update = func(ctx context.Context, runs ...storage.Run) error {
			err := t.delete(ctx, runs[0].ID)
			roundTrip()
			return errors.Join(err, t.insert(ctx, runs...))
		}
	}},
	{"concurrent/writers", "no busy timeout", func(t *table) {
		var lock sync.RWMutex
		t.Insert = func(ctx context.Context, runs ...storage.Run) error {
			lock.Lock()
			defer lock.Unlock()
			roundTrip()
			return t.insert(ctx, runs...)
		}
		t.bind = func(*query) error {
			if !lock.TryRLock() {
				return errors.New("database is locked")
			}
			lock.RUnlock()
			return nil
		}
	}},
	{"concurrent/several_statuses", "a statement for each status", func(t *table) {
		t.find = func(q query) []*row { return first(q.Limit, t.sorted(q, t.eachStatus(q, roundTrip))) }
	}},
}
