package storagetest_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

const day = 24 * time.Hour

// able makes each mistake in a table that has every ability.
func able(lists ...[]brokenStore) (all []brokenStore) {
	for _, b := range slices.Concat(lists...) {
		all = append(all, brokenStore{b.rule, b.mistake, func(t *table) { t.able(); b.apply(t) }})
	}
	return all
}

// onTerm replaces how the table applies terms of one type.
func onTerm[T filter.Term](t *table, match func(r *row, term T) bool) {
	others := t.term
	t.term = func(r *row, term filter.Term) bool {
		if term, ok := term.(T); ok {
			return match(r, term)
		}
		return others(r, term)
	}
}

// onFacts changes what the table's index holds of a run.
func onFacts(t *table, change func(*filter.Facts)) {
	t.term = func(r *row, term filter.Term) bool {
		facts := *r.facts
		facts.Labels = slices.Clone(facts.Labels)
		change(&facts)
		return term.Match(&facts)
	}
}

func compareLabels(t *table, same func(stored, asked filter.Pair) bool) {
	onTerm(t, func(r *row, l filter.Label) bool {
		return l.Match(r.facts) || slices.ContainsFunc(r.facts.Labels, func(p filter.Pair) bool {
			return slices.ContainsFunc(l.Values, func(v string) bool { return same(p, filter.Pair{Name: l.Name, Value: v}) })
		})
	})
}

func searchText(t *table, contains func(text, q string) bool) {
	onTerm(t, func(r *row, q filter.Text) bool { return contains(string(r.facts.AppendText(nil)), string(q)) })
}

func zeroTerms(when func(q *query) bool) func(*table) {
	return func(t *table) {
		t.onQuery(func(q *query) {
			if when(q) {
				q.Terms = nil
			}
		})
	}
}

var brokenTerms = []brokenStore{
	{"payload/labels", "values are joined by commas", func(t *table) {
		t.read = func(r *storage.Run) {
			joined := filter.Labels{}
			for name, values := range r.Labels {
				joined[name] = strings.Split(strings.Join(values, ","), ",")
			}
			r.Labels = joined
		}
	}},
	{"term/workflows", "names are ignored", func(t *table) {
		onTerm(t, func(r *row, w filter.Workflows) bool { return slices.Contains(w.IDs, r.WorkflowID) })
	}},
	{"term/workflows", "a workflow without a name is not found by its id", func(t *table) {
		onTerm(t, func(r *row, w filter.Workflows) bool {
			return slices.Contains(w.IDs, r.WorkflowID) || slices.Contains(w.Names, r.WorkflowName)
		})
	}},
	{"term/workflows", "a name has one id", func(t *table) {
		onTerm(t, func(r *row, w filter.Workflows) bool {
			rows := t.snapshot()
			first := rows[slices.IndexFunc(rows, func(o *row) bool { return o.ID.Tenant == r.ID.Tenant && o.WorkflowName == r.WorkflowName })]
			return w.Match(r.facts) && (r.WorkflowName == "" || first.WorkflowID == r.WorkflowID || slices.Contains(w.IDs, r.WorkflowID))
		})
	}},
	{"term/workflows", "the ids are changed in place", func(t *table) {
		t.onQuery(func(q *query) { w, _ := filter.Find[filter.Workflows](q.Terms); slices.Reverse(w.IDs) })
	}},
	{"term/label_names", "a label that Features.Labels lacks", func(t *table) {
		t.features.Labels = []string{"branch"}
		t.read = func(r *storage.Run) {
			r.Labels = filter.Labels{"branch": r.Labels["branch"], "queue": {"default"}}
		}
	}},
	{"term/lacks", "it keeps the tags that it says it lacks", func(t *table) { t.features.Lacks = storage.MemberTags }},
	{"term/label", "None is ignored beside Values", func(t *table) {
		onTerm(t, func(r *row, l filter.Label) bool { l.None = l.None && l.Values == nil; return l.Match(r.facts) })
	}},
	{"term/label", "derived labels are not indexed", func(t *table) {
		onTerm(t, func(r *row, l filter.Label) bool { return l.Match((&storage.Run{ID: r.ID, Labels: r.Labels}).Facts()) })
	}},
	{"term/label", "a join repeats a run for each value", func(t *table) {
		t.find = func(q query) (rows []*row) {
			l, _ := filter.Find[filter.Label](q.Terms)
			for _, r := range t.all(q) {
				if rows = append(rows, r); len(l.Values) > 1 && len(r.Labels[l.Name]) > 1 {
					rows = append(rows, r)
				}
			}
			return first(q.Limit, rows)
		}
	}},
	{"term/label_exact", "values in any letter case", func(t *table) {
		compareLabels(t, func(a, b filter.Pair) bool { return a.Name == b.Name && strings.EqualFold(a.Value, b.Value) })
	}},
	{"term/label_exact", "an index of the first 191 characters", func(t *table) {
		compareLabels(t, func(a, b filter.Pair) bool { return a.Name == b.Name && cut(a.Value, 382) == cut(b.Value, 382) })
	}},
	{"term/label_exact", "a key of name/value", func(t *table) {
		compareLabels(t, func(a, b filter.Pair) bool { return a.Name+"/"+a.Value == b.Name+"/"+b.Value })
	}},
	{"term/label_exact", "a list of values with commas between them", func(t *table) {
		compareLabels(t, func(a, b filter.Pair) bool {
			return a.Name == b.Name && slices.Contains(strings.Split(a.Value, ","), b.Value)
		})
	}},
	{"term/text", "lower case in place of Fold", func(t *table) {
		onTerm(t, func(r *row, q filter.Text) bool {
			rest := *r.facts
			rest.Message = ""
			return q.Match(&rest) || strings.Contains(strings.ToLower(r.facts.Message), string(q))
		})
	}},
	{"term/text", "the escape of LIKE is not escaped", func(t *table) {
		searchText(t, func(text, q string) bool { return strings.Contains(text, strings.ReplaceAll(q, `\`, "")) })
	}},
	{"term/text", "the error's message is not searched", func(t *table) { onFacts(t, func(f *filter.Facts) { f.Message = "" }) }},
	{"term/text", "the subject is searched", func(t *table) {
		onTerm(t, func(r *row, q filter.Text) bool {
			return q.Match(r.facts) || strings.Contains(r.Owner.Subject.ID, string(q))
		})
	}},
	{"term/text", "the parts are joined by spaces", func(t *table) {
		searchText(t, func(text, q string) bool { return strings.Contains(strings.ReplaceAll(text, "\x00", " "), q) })
	}},
	{"term/text", "LIKE without an escape", func(t *table) {
		searchText(t, func(text, q string) bool { return strings.Contains(text, strings.Trim(q, "%")) })
	}},
	{"term/largest", "a message is indexed up to 256 bytes", func(t *table) {
		onFacts(t, func(f *filter.Facts) { f.Message = cut(f.Message, 256) })
	}},
	{"time/ranges", "days are counted from an hour that is no midnight", func(t *table) {
		onTerm(t, func(r *row, c filter.Created) bool {
			if span := c.Until.Sub(c.Since); !c.Since.IsZero() && span > 0 && span < 7*day {
				lastDay := c.Since.Add((span - 1).Truncate(day)).Truncate(day)
				return c.Match(r.facts) && r.CreatedAt.Before(lastDay.Add(day))
			}
			return c.Match(r.facts)
		})
	}},
	{"time/ranges", "a run is taken to finish within two days", func(t *table) {
		onTerm(t, func(r *row, f filter.Finished) bool { return f.Match(r.facts) && f.Since.Sub(r.CreatedAt) < 2*day })
	}},
	{"change/one_thing", "a new message alone is not indexed", func(t *table) {
		t.Update = func(ctx context.Context, runs ...storage.Run) error {
			var old *filter.Facts
			t.change(runs[0].ID, func(r *row) { old = r.facts })
			err := t.update(ctx, runs...)
			t.change(runs[0].ID, func(r *row) {
				if old.Status == r.Status && old.CompletedAt.Equal(r.CompletedAt) && slices.Equal(old.Labels, r.facts.Labels) {
					r.facts = old
				}
			})
			return err
		}
	}},
	{"term/id", "the look-up lacks the tenant", func(t *table) {
		where := t.where
		t.where = func(r *row, q query) bool {
			id, ok := filter.Find[filter.ID](q.Terms)
			return where(r, q) || ok && id.Match(r.facts)
		}
	}},
	{"term/id", "a prefix is enough", func(t *table) {
		onTerm(t, func(r *row, id filter.ID) bool { return strings.HasPrefix(r.ID.Opaque, string(id)) })
	}},
	{"term/created", "bounds are cut to milliseconds", func(t *table) {
		onTerm(t, func(r *row, c filter.Created) bool {
			return filter.Range{Since: c.Since.Truncate(time.Millisecond), Until: c.Until.Truncate(time.Millisecond)}.Contains(r.CreatedAt)
		})
	}},
	{"term/finished", "no finish time is before any other", func(t *table) {
		onTerm(t, func(r *row, f filter.Finished) bool { return filter.Range(f).Contains(r.CompletedAt) })
	}},
	{"term/combined", "only the first term is applied", func(t *table) {
		t.onQuery(func(q *query) { q.Terms = q.Terms[:min(1, len(q.Terms))] })
	}},
	{"term/combined", "a look-up by id passes over the filter", func(t *table) {
		t.onQuery(func(q *query) {
			if q.Terms.Fields()&filter.ByID != 0 {
				q.Filter = filter.Filter{}
			}
		})
	}},
	{"term/every_page", "later pages lack the terms", zeroTerms(func(q *query) bool { return q.After != nil })},
	{"term/every_page", "a look-up by id passes over the position", func(t *table) {
		t.onQuery(func(q *query) {
			if q.Terms.Fields()&filter.ByID != 0 {
				q.After = nil
			}
		})
	}},
	{"term/rare", "a search gives up after 1000 rows", func(t *table) {
		t.find = func(q query) []*row {
			unsearched := q
			unsearched.Terms = nil
			return first(q.Limit, slices.DeleteFunc(first(1001, t.all(unsearched)), func(r *row) bool { return !t.matches(r, q) }))
		}
	}},
	{"change/after_update", "the index of terms is not updated", func(t *table) {
		t.Update = func(_ context.Context, runs ...storage.Run) error {
			t.change(runs[0].ID, func(r *row) {
				r.Run, r.facts = runs[0], new(*r.facts)
				r.facts.Status = r.Status
			})
			return nil
		}
	}},
}

var brokenFinishes = []brokenStore{
	{"finish/order", "runs without a finish time come last", func(t *table) {
		matches := t.matches
		t.matches = func(r *row, q query) bool { q.ByFinish = false; return matches(r, q) }
	}},
	{"finish/order", "runs are chosen by status", func(t *table) {
		matches := t.matches
		t.matches = func(r *row, q query) bool { return matches(r, q) && (!q.ByFinish || r.Status.Finished()) }
	}},
	{"finish/next_page", "the position is compared with the creation time", func(t *table) {
		t.beyond = func(r *row, q query) bool { return direction(q)*r.Position().Compare(*q.After) > 0 }
	}},
	{"finish/next_page", "ties are ordered by creation", func(t *table) {
		t.orderByFinish = func(a, b *row) int { return cmp.Or(a.CompletedAt.Compare(b.CompletedAt), t.orderBy(a, b)) }
	}},
	{"time/long_runs", "the position chooses the first month of creation", func(t *table) {
		beyond := t.beyond
		t.beyond = func(r *row, q query) bool {
			return beyond(r, q) && (!q.ByFinish || !q.Ascending || q.After.CreatedAt.Sub(r.CreatedAt) <= 31*day)
		}
	}},
	{"finish/filters", "the terms are lost", zeroTerms(func(q *query) bool { return q.ByFinish })},
}

func onTally(t *table, change func(*query, *storage.Tally)) {
	tally := t.tally
	t.tally = func(q query, into *storage.Tally) { change(&q, into); tally(q, into) }
}

func tallyFirst(t *table, n func(query) int) {
	t.tally = func(q query, tally *storage.Tally) {
		for _, r := range first(n(q), t.all(q)) {
			tally.AddRun(r.facts)
		}
	}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && time.Now().After(deadline) }

var brokenTallies = []brokenStore{
	{"tally/statuses", "the limit applies", func(t *table) { tallyFirst(t, func(q query) int { return q.Limit }) }},
	{"tally/statuses", "a zero deadline has passed", func(t *table) {
		onTally(t, func(q *query, tally *storage.Tally) { tally.Counts.Stopped = time.Now().After(q.Deadline) })
	}},
	{"tally/statuses", "the runs are added too", func(t *table) {
		t.list = func(ctx context.Context, q query, page storage.Page) error {
			if tally := storage.TallyOf(page); tally != nil {
				t.tally(q, tally)
			}
			return t.emit(ctx, t.find(q), page)
		}
	}},
	{"tally/groups", "a tag that is given twice counts twice", func(t *table) {
		onTally(t, func(q *query, tally *storage.Tally) {
			for _, r := range t.all(*q) {
				if len(r.Tags) == 3 {
					tally.AddLabel(filter.LabelTag, r.Tags[2], 1)
				}
			}
		})
	}},
	{"tally/groups", "workflows lose their names", func(t *table) {
		tally := t.tally
		t.tally = func(q query, into *storage.Tally) { tally(q, into); into.Counts.Names = nil }
	}},
	{"tally/buckets", "hours of UTC fill whatever is an hour long", func(t *table) {
		t.tally = func(q query, tally *storage.Tally) {
			for _, r := range t.all(q) {
				facts := *r.facts
				if len(tally.Edges) > 1 && tally.Edges[1].Sub(tally.Edges[0]) == time.Hour {
					facts.CreatedAt = facts.CreatedAt.Truncate(time.Hour)
				}
				tally.AddRun(&facts)
			}
		}
	}},
	{"tally/filters", "the counts by id and by name are added up", func(t *table) {
		tally := t.tally
		t.tally = func(q query, into *storage.Tally) {
			if w, _ := filter.Find[filter.Workflows](q.Terms); w.IDs != nil && w.Names != nil && len(q.Terms) == 1 {
				q.Terms = filter.Terms{filter.Workflows{IDs: w.IDs}}
				tally(q, into)
				q.Terms = filter.Terms{filter.Workflows{Names: w.Names}}
			}
			tally(q, into)
		}
	}},
	{"tally/filters", "a join counts a run for each value that it matches", func(t *table) {
		onTally(t, func(q *query, tally *storage.Tally) {
			l, _ := filter.Find[filter.Label](q.Terms)
			for _, r := range t.all(*q) {
				if own := r.Labels[l.Name]; len(own) > 1 && slices.Contains(l.Values, own[0]) && slices.Contains(l.Values, own[1]) {
					tally.AddRun(r.facts)
				}
			}
		})
	}},
	{"tally/filters", "the terms are ignored", func(t *table) { onTally(t, func(q *query, _ *storage.Tally) { q.Terms = nil }) }},
	{"tally/large", "a ceiling of 1001", func(t *table) { tallyFirst(t, func(query) int { return 1001 }) }},
	{"tally/stop", "the deadline ends it without Stop", func(t *table) {
		tallyFirst(t, func(q query) int { return map[bool]int{true: 100, false: 1 << 30}[passed(q.Deadline)] })
	}},
}

var brokenSearches = []brokenStore{
	{"reach/short_pages", "the deadline is an error", func(t *table) {
		t.bind = func(q *query) error { return map[bool]error{true: context.DeadlineExceeded}[passed(q.Deadline)] }
	}},
	{"reach/short_pages", "the deadline ends a search without Reach", func(t *table) {
		t.searchInSteps(func(q query, _ storage.Page, _ []*row) bool { return !passed(q.Deadline) })
	}},
	{"reach/short_pages", "the answer of Reach is ignored", func(t *table) {
		t.searchInSteps(func(q query, page storage.Page, step []*row) bool { reachLast(q, page, step); return true })
	}},
	{"reach/plain_page", "the deadline ends a search whatever Reach says", func(t *table) {
		t.searchInSteps(func(q query, page storage.Page, step []*row) bool {
			return reachLast(q, page, step) && !passed(q.Deadline)
		})
	}},
}

// pageByOffset makes the table read batches of 20 from an offset, which is its
// hint. start says where a query begins, and hint what to set before a batch.
func (t *table) pageByOffset(start func(q query, rows []*row) (int, error), hint func(offset int) int) {
	t.list = func(ctx context.Context, q query, page storage.Page) error {
		unbounded := q
		unbounded.After = nil
		rows, left := t.all(unbounded), q.Limit
		from, err := start(q, rows)
		for i := from; i < len(rows) && left > 0 && err == nil; i++ {
			if (i-from)%20 == 0 {
				storage.SetHint(page, strconv.Itoa(hint(i)))
			}
			if q.After == nil || t.beyond(rows[i], q) {
				if left--; !t.add(page, rows[i]) {
					break
				}
			}
		}
		return cmp.Or(err, ctx.Err())
	}
}

// checkedOffset takes the hint only if it does not lie beyond the position.
func (t *table) checkedOffset(q query, rows []*row) (int, error) {
	if n, _ := strconv.Atoi(q.Hint); q.After != nil && n < len(rows) && !t.beyond(rows[n], q) {
		return n, nil
	}
	return 0, nil
}

func trustedOffset(q query, _ []*row) (int, error) { n, _ := strconv.Atoi(q.Hint); return n, nil }

func thisBatch(offset int) int { return offset }

var brokenHints = []brokenStore{
	{"hint/resume", "the token of the next batch", func(t *table) { t.pageByOffset(trustedOffset, func(n int) int { return n + 20 }) }},
	{"hint/stale", "an offset is trusted", func(t *table) { t.pageByOffset(trustedOffset, thisBatch) }},
	{"hint/stale", "an unknown token is an error", func(t *table) {
		t.pageByOffset(func(q query, rows []*row) (int, error) {
			if _, err := strconv.Atoi(cmp.Or(q.Hint, "0")); err != nil {
				return 0, errors.New("400 invalid page token")
			}
			return t.checkedOffset(q, rows)
		}, thisBatch)
	}},
}
