package main

import (
	"fmt"
	"slices"
)

// A target is a figure that must be reached on each of some stores, and the one that
// is aimed for. If the aim is the lower, both are upper bounds. A figure is the
// fastest peer's time over that of listruns, unless the name says otherwise.
type target struct {
	name      string
	must, aim float64
	stores    []store
}

var (
	wholeScreen   = &target{"A screen", 50, 200, bundledSQL}
	failureScreen = &target{"A screen of one workflow's failures", 3, 10, bundledSQL}
	tableScreen   = &target{"Any screen", 1.2, 2, existingTables}

	manyCounts  = &target{"Counts of 1,000,000 runs", 50, 300, bundledSQL}
	fewCounts   = &target{"Counts of 1,000 runs", 1, 2, bundledSQL}
	tableCounts = &target{"Counts of 1,000,000 runs", 1, 2, existingTables}

	rareLabel    = &target{"A label of 20 old runs, over a plain page", 2, 1, bundledStores}
	commonLabel  = &target{"A label of half the runs, over a plain page", 2, 1, bundledStores}
	idOverGet    = &target{"A whole id in `q`, over `Get`", 1.5, 1, bundledStores}
	idOverPage   = &target{"A whole id in `q`, over a plain page", 1, 0.25, bundledStores}
	withinBudget = &target{"The slowest page of a search in vain, over the time budget", 1.1, 1, bundledStores}
	longSearch   = &target{"A search through 1,000,000 runs", 0.5, 2, sqlStores}

	memoryPage             = &target{"A page of 100 × 600 B", 7, 12, []store{inMemory}}
	sqlitePage             = &target{"A page of 100 × 600 B", 3.5, 4.7, []store{onSQLite}}
	postgresPage           = &target{"A page of 100 × 600 B", 2, 2.6, []store{onPostgres}}
	tablePage              = &target{"A page of 100 × 600 B, against hand-written SQL", 1.3, 2, existingTables}
	tablePageOverLibraries = &target{"A page of 100 × 600 B, against gorm and River", 2, 3, existingTables}
	anyPage                = &target{"Any page of 20 or more from `GET /runs`", 1, 1.5, allStores}
	anyBrowsePage          = &target{"Any page of 20 or more from browse", 1, 1.5, allStores}
	labelPage              = &target{"A page by label", 2, 3, bundledStores}
	finishPage             = &target{"A page by finish time", 2, 3, bundledStores}
	severalStatuses        = &target{"Several statuses, over a plain page", 1.6, 1.2, []store{onSQLite}}
	allRuns                = &target{"The Go API's `All`", 2, 4, sqlStores}

	putOne     = &target{"`Put` of one run", 1, 2, bundledSQL}
	putBatch   = &target{"`Put` of 1,000", 0.9, 2, bundledSQL}
	importFile = &target{"`import`", 1, 2, bundledSQL}

	addedCode      = &target{"KiB added to a binary", 700, 600, []store{inMemory}}
	residentMemory = &target{"MiB resident", 24, 20, []store{onSQLite}}
)

// reaches reports whether value is as good as bound, or better.
func (t *target) reaches(value, bound float64) bool {
	if t.aim < t.must {
		return value <= bound
	}
	return value >= bound
}

// figures hold the worst that was measured for each target on each store.
type figures map[figureKey]figure

type figureKey struct {
	*target
	store
}

type figure struct {
	value float64
	where string // which case it was, if there are several
}

// record notes a value for those of the targets that apply to s.
func (f figures) record(s store, value float64, where string, targets ...*target) {
	for _, t := range targets {
		key := figureKey{t, s}
		if worst, ok := f[key]; slices.Contains(t.stores, s) && (!ok || !t.reaches(value, worst.value)) {
			f[key] = figure{value, where}
		}
	}
}

// unfinished forgets the figures of a store whose section failed on the way: the
// worst case may be among those that were not measured.
func (f figures) unfinished(s store, targets []*target) {
	for _, t := range targets {
		delete(f, figureKey{t, s})
	}
}

// judge prints the targets of the chosen sections and stores, and reports whether all are met.
func (b *bench) judge() bool {
	var keys []figureKey
	for _, section := range b.sections {
		for _, t := range section.targets {
			for _, s := range b.chosen(t.stores) {
				keys = append(keys, figureKey{t, s})
			}
		}
	}
	if keys == nil {
		return true
	}
	heading("Targets, each at its worst case:", "Target", "Store", "Measured", "Must", "Aim", "Verdict", "Case")
	met, aims := 0, 0
	for _, key := range keys {
		f, measured := b.figures[key]
		value, verdict := fmt.Sprintf("%.2f", f.value), "MISSED"
		switch {
		case !measured:
			value, verdict = "", "NOT MEASURED"
		case key.reaches(f.value, key.aim):
			met, aims, verdict = met+1, aims+1, "aim reached"
		case key.reaches(f.value, key.must):
			met, verdict = met+1, "met"
		}
		bound := ""
		if key.aim < key.must {
			bound = "≤ "
		}
		row(key.name, key.title, value, fmt.Sprint(bound, key.must), fmt.Sprint(bound, key.aim), verdict, f.where)
	}
	fmt.Println()
	if b.scale != 1 {
		fmt.Printf("The targets are set for --scale 1, and this was %v.\n", b.scale)
	}
	fmt.Printf("%d of %d musts met, and %d aims.\n", met, len(keys), aims)
	return met == len(keys)
}
