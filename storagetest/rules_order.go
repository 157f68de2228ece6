package storagetest

import (
	"strings"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// No order rule is ever skipped: each makes do with what the store can hold.
var orderRules = []rule.Rule[*fixture]{{
	Name:  "order/next_page",
	Says:  "a page starts strictly beyond the position",
	Cause: "the position is ignored, compared with <= where < is needed, or with a tie key other than the one that is listed",
	Check: func(f *fixture) {
		f.insert(f.series(5, 1))
		f.walk(f.query(2))
	},
}, {
	Name:  "order/equal_times",
	Says:  "runs created at the same instant are ordered by tie key (the id by default), bytewise, descending",
	Cause: "the position is compared by time alone, or the sort lacks the id",
	Check: func(f *fixture) {
		f.insert(shuffled(f.series(5, 5)))
		f.walk(f.query(2))
	},
}, {
	Name:  "order/time_before_id",
	Says:  "an id decides the order only among runs of one instant",
	Cause: "the list is sorted by time but cut by id, or by time AND id",
	Check: func(f *fixture) {
		f.insert(f.runsAt(3, 1, 2))
		f.walk(f.query(1))
	},
}, {
	Name:  "order/fractions",
	Says:  "times are compared as instants, however many digits they have",
	Cause: "times are compared as text of varying width, such as RFC3339Nano or a fraction without its leading zeros",
	Check: func(f *fixture) {
		base := f.start.Add(43 * time.Second)
		f.walkTimes(base.Add(700*time.Millisecond), base.Add(735*time.Millisecond), base, base.Add(-34*time.Second),
			base.Add(90*time.Millisecond))
	},
}, {
	Name:  "order/close_times",
	Says:  "times that differ by one unit of the store's precision are different",
	Cause: "the position or the sort column is coarser than the creation time, or Harness.Precision is not declared",
	Check: func(f *fixture) {
		base := f.start.Add(123456 * time.Microsecond).Truncate(f.Precision)
		f.walkTimes(base.Add(3*f.Precision), base, base.Add(2*f.Precision), base.Add(f.Precision))
	},
}, {
	Name:  "order/not_started",
	Says:  "a run has its place whether or not it has started or completed",
	Cause: "the list is sorted or cut by a column that can be null, such as the start time",
	Check: func(f *fixture) {
		runs := f.vary(f.series(4, 1))
		for i, run := range []*storage.Run{&runs[0], &runs[2]} {
			if f.Members&storage.MemberStartedAt != 0 {
				run.StartedAt = f.at(20 - i)
			}
			if f.Members&storage.MemberCompletedAt != 0 {
				run.CompletedAt = f.at(30 - i)
			}
		}
		f.insert(runs)
		f.walk(f.query(1))
	},
}, {
	Name:  "order/tie_keys",
	Says:  "the tie keys of one instant are distinct and sort as the store does, however many there are",
	Cause: "the store sorts by a number whose tie key is not padded with zeros, or by a column that it does not give as the tie key",
	Check: func(f *fixture) {
		f.insert(shuffled(f.series(120, 120)))
		runs := f.model.list(whole(f.query(0)))
		for i, run := range runs[1:] {
			if run.Position().Compare(runs[i].Position()) == 0 {
				rule.FailBecause("the tie key is not unique, so a page that ends between these runs loses one",
					rule.Line("got", "%s\n%s", f.showPlace(runs[i]), f.showPlace(run)))
			}
		}
		f.walk(f.query(7))
		f.walk(f.query(50))
	},
}, {
	Name:  "order/bytewise",
	Says:  "ids are compared byte by byte, whatever their case and punctuation",
	Cause: `the id column has a linguistic or case-insensitive collation; use "C", BINARY or a _bin one`,
	Check: func(f *fixture) {
		endings := []string{"a-b", "B", "ab", "a_z", "a", "Z", "a.c", "az", "10", "9"}
		runs := f.series(len(endings), len(endings))
		if stem := runs[0].ID.Opaque; f.IDs.isText() {
			stem = stem[max(0, len(stem)+3-f.IDs.longest()):]
			for i, ending := range endings {
				id := stem + ending
				runs[i].ID.Opaque = id + strings.Repeat("0", max(0, ident.MinOpaque-len(id)))
			}
		}
		f.insert(runs)
		f.walk(f.query(3))
	},
}}

// walkTimes writes a run at each time, or as near as the store can hold, and
// walks them one by one.
func (f *fixture) walkTimes(times ...time.Time) {
	runs := f.series(len(times), 1)
	for i, t := range times {
		runs[i].CreatedAt = t.Truncate(f.Precision)
	}
	f.insert(runs)
	f.walk(f.query(1))
}
