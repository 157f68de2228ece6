package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

var (
	millionRuns  = dataset.Set{Runs: 1_000_000, Size: 600, Busy: true}
	thousandRuns = dataset.Set{Runs: 1000, Size: 600, Busy: true}
)

// A screen is what package ui asks the engine for. It always has counts by status,
// and by status and day for the last 30 days.
type screen struct {
	name       string
	rows       bool // the newest runs
	byWorkflow bool // counts for the menu of workflows

	// failuresOf narrows the counts to one workflow, and the rows to its failures.
	// The screen then also counts those by workflow and by error code.
	failuresOf string

	targets []*target
}

const (
	screenRows = 50
	day        = 24 * time.Hour

	notInRows = storage.AllMembers &^ (storage.MemberStartedAt | storage.MemberCompletedAt |
		storage.MemberError | storage.MemberTags | storage.MemberParentRunID | storage.MemberLabels)
)

var chartRange = filter.Range{Since: dataset.Epoch.Add((dataset.Days - 30) * day), Until: dataset.Epoch.Add(dataset.Days * day)}

// screens times the runs page's questions.
func screens(ctx context.Context, b *bench) error {
	heading("A screen over "+number(b.scaled(millionRuns).Runs)+" runs; in brackets, over the time of listruns:", "Store", "Screen", us, plainName, gormName)
	return b.raceScreens(ctx, b.scaled(millionRuns), slow,
		screen{name: "with counts by workflow", rows: true, byWorkflow: true, targets: []*target{wholeScreen, tableScreen}},
		screen{name: "without them", rows: true, targets: []*target{wholeScreen, tableScreen}},
		screen{name: "one workflow's failures", rows: true, failuresOf: dataset.Common, targets: []*target{failureScreen, tableScreen}})
}

// counts times the summary alone.
func counts(ctx context.Context, b *bench) error {
	heading("Counts by status, by workflow, and by day for 30 days; in brackets, over the time of listruns:", "Store", "Runs", us, plainName, gormName)
	many := b.scaled(millionRuns)
	return errors.Join(
		b.raceScreens(ctx, many, slow, screen{name: number(many.Runs), byWorkflow: true, targets: []*target{manyCounts, tableCounts}}),
		b.raceScreens(ctx, thousandRuns, pace{15, brief.turn}, screen{name: number(thousandRuns.Runs), byWorkflow: true, targets: []*target{fewCounts}}))
}

func (b *bench) raceScreens(ctx context.Context, set dataset.Set, p pace, cases ...screen) error {
	return b.eachArena(ctx, setup{set: set, stores: sqlStores, own: countedTable, rival: countedTable}, func(ctx context.Context, a *arena) error {
		gorm, err := openGorm(a.peerDB)
		if err != nil {
			return err
		}
		peers := map[string]asker{plainName: newPlainAsker(a.peerDB), gormName: gormAsker{gorm}}
		for _, c := range cases {
			answer, err := c.ask(ctx, a.engine)
			if err != nil {
				return err
			}
			want := answer.shown()
			entrants := []timed{{us, func(int) error {
				_, err := c.ask(ctx, a.engine)
				return err
			}}}
			for name, peer := range peers {
				entrants = append(entrants, timed{name, func(i int) error {
					got, err := c.askSQL(ctx, a, peer)
					if i == 0 && err == nil && !reflect.DeepEqual(got, want) { // in the round that is not counted
						return fmt.Errorf("got %.2000s,\nand listruns %.2000s", got, want)
					}
					return err
				}})
			}
			t, err := p.race(ctx, c.name, entrants...)
			if err != nil {
				return err
			}
			row(a.title, c.name, t.cells(us, plainName, gormName))
			b.record(a.store, t.lead(), c.name, c.targets...)
		}
		return nil
	})
}

// answers are the engine's to a screen.
type answers struct {
	page           runlist.Result
	counts, causes runlist.Summary
}

func (s screen) ask(ctx context.Context, engine *runlist.Engine) (a answers, err error) {
	var counted, listed filter.Terms
	if s.failuresOf != "" {
		workflow := filter.Workflows{IDs: []string{s.failuresOf}}
		counted, listed = filter.Terms{workflow}, filter.Terms{workflow, filter.Statuses(filter.Failed)}
	}
	var errs [3]error
	if s.rows {
		a.page, errs[0] = engine.List(ctx, runlist.Request{Tenant: dataset.Big, Terms: listed, Limit: screenRows, Drop: notInRows})
	}
	req := runlist.SummaryRequest{Tenant: dataset.Big, Terms: counted, By: []string{"status"}, Bucket: runlist.Day, Span: chartRange}
	if s.byWorkflow {
		req.By = append(req.By, "workflow")
	}
	a.counts, errs[1] = engine.Summarize(ctx, req)
	if s.failuresOf != "" {
		a.causes, errs[2] = engine.Summarize(ctx, runlist.SummaryRequest{Tenant: dataset.Big, Terms: listed, By: []string{"workflow", "label:error"}, Top: 5})
	}
	return a, cmp.Or(errs[:]...)
}

// shown is a screen's content, in the form in which the contenders are compared.
type shown struct {
	Rows   []shownRun
	Counts map[group]int
}

func (s shown) String() string {
	rows, _ := json.Marshal(s.Rows[:min(2, len(s.Rows))]) // they are numbers and text
	return fmt.Sprintf("%d rows %s, %v", len(s.Rows), rows, s.Counts)
}

type shownRun struct {
	ID, WorkflowID, Status, UserID, Branch string
	CreatedAt, StartedAt                   int64
	CompletedAt                            *int64
	ErrorCode, ErrorMessage                *string
}

type group struct {
	by, value string
	day       int
}

func (a *answers) shown() shown {
	s := shown{Counts: map[group]int{}}
	for _, r := range a.page.Runs {
		row := shownRun{ID: r.ID.Opaque, WorkflowID: r.WorkflowID, Status: string(r.Status), UserID: r.Owner.Subject.ID,
			Branch: strings.Join(r.Labels[dataset.Branch], ","), CreatedAt: r.CreatedAt.UnixNano(), StartedAt: r.StartedAt.UnixNano()}
		if !r.CompletedAt.IsZero() {
			row.CompletedAt = new(r.CompletedAt.UnixNano())
		}
		if r.Error != nil {
			row.ErrorCode, row.ErrorMessage = &r.Error.Code, &r.Error.Message
		}
		s.Rows = append(s.Rows, row)
	}
	for _, groups := range []map[string][]runlist.Count{a.counts.By, a.causes.By} {
		for by, counts := range groups {
			for _, c := range counts {
				s.Counts[group{by: by, value: c.Value}] = c.Count
			}
		}
	}
	for i, bucket := range a.counts.Buckets {
		for status, n := range bucket.Counts {
			s.Counts[group{"day", string(status), i}] = n
		}
	}
	return s
}
