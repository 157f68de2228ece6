package storagetest

import (
	"slices"

	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// largestLimit is the largest page that a host may set, and one run more.
const largestLimit = 1001

var limitRules = []rule.Rule[*fixture]{{
	Name:  "limit/every_query",
	Says:  "the limit is exact under every filter, in each direction",
	Cause: "one form of the query lacks the limit, or applies it to each status alone",
	Check: func(f *fixture) { f.expectLimits(f.forms(0)...) },
}, {
	Name:  "limit/large",
	Says:  "a limit of 1001, the most that an engine asks for, is honoured",
	Cause: "the store has a ceiling of its own, or reads only the first batch from its database; a short page ends the list",
	Check: func(f *fixture) {
		f.insert(f.series(largestLimit+1, 3))
		f.walk(f.query(largestLimit))
	},
}, {
	Name:  "limit/bytes",
	Says:  "a page is full however large its runs are",
	Cause: "the backend caps the bytes of one answer, and its short answer is taken for the end of the list",
	Check: func(f *fixture) {
		f.needOneFreeFormMember()
		// Together they exceed 4 MiB, the cap of gRPC; each fits a column of 64 KiB.
		runs := f.series(72, 1)
		for i := range runs {
			f.fill(&runs[i], tenant.RunID{}, textOf(60_000))
		}
		for few := range slices.Chunk(runs, 8) {
			f.write(few)
		}
		f.learn(runs)
		f.expect(f.query(len(runs) + 1))
	},
}, {
	Name:  "limit/releases",
	Says:  "a store that has stopped early holds no connection or lock",
	Cause: "rows.Close or Unlock is not deferred",
	Check: func(f *fixture) {
		runs := f.series(4, 1)
		f.insert(runs[:3])
		// More calls than PostgreSQL and MySQL take connections by default.
		for range 200 {
			q := f.query(3)
			f.mustSucceed(q, f.call(f.ctx, q, func(int) bool { return false }))
		}
		f.insert(runs[3:])
		f.expect(f.query(5))
	},
}}
