// Bench measures listruns beside its peers, prints the tables of
// docs/performance.md, and fails if a target is missed or cannot be measured.
//
//	go run ./integration/bench --quick   # the sections that have targets
//	go run ./integration/bench           # everything
//
// To work on one case, keep its data and profile it:
//
//	go run ./integration/bench --only screens --stores sqlite --data /var/tmp/runs --cpuprofile cpu.prof
//	go tool pprof -tagfocus of=listruns -top cpu.prof
//
// It starts its own PostgreSQL, unless LISTRUNS_POSTGRES_DSN names a server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
)

// A section prints some tables, and records a figure for each of its targets.
type section struct {
	name    string
	run     func(context.Context, *bench) error
	targets []*target
}

func (s section) String() string { return s.name }

var sections = []section{
	{"screens", screens, []*target{wholeScreen, failureScreen, tableScreen}},
	{"counts", counts, []*target{manyCounts, fewCounts, tableCounts}},
	{"find", find, []*target{rareLabel, commonLabel, idOverGet, idOverPage, withinBudget}},
	{"search", search, []*target{longSearch}},
	{"pages", pages, []*target{memoryPage, sqlitePage, postgresPage, tablePage, tablePageOverLibraries}},
	{"browse", browse, []*target{labelPage, finishPage, severalStatuses, anyBrowsePage}},
	{"matrix", matrix, []*target{anyPage}},
	{"all", walks, []*target{allRuns}},
	{"writes", writes, []*target{putOne, putBatch, importFile}},
	{"footprint", footprint, []*target{addedCode, residentMemory}},
	{"shapes", shapes, nil},
	{"http", overHTTP, nil},
	{"history", history, nil},
}

// A bench is what the sections share.
type bench struct {
	sections []section
	stores   []store
	quick    bool
	scale    float64
	profile  string
	current  section
	depot
	figures
}

func main() {
	b := &bench{sections: sections, stores: allStores, figures: figures{}}
	flag.BoolVar(&b.quick, "quick", false, "run only the sections that have targets, and end a race whose outcome is clear")
	choose(&b.sections, "only", "run only these `sections`")
	choose(&b.stores, "stores", "measure only these `stores`")
	flag.Float64Var(&b.scale, "scale", 1, "multiply the number of runs in each data set by this `factor`")
	flag.StringVar(&b.data, "data", "", "keep the loaded data sets in this `directory`, and use those that are there")
	flag.BoolVar(&b.reload, "reload", false, "load the bundled stores in --data anew, as after a change to their tables")
	flag.StringVar(&b.profile, "cpuprofile", "", "write a CPU profile to this `file`; timed calls carry the labels store, case and of")
	flag.Parse()
	if b.quick {
		b.sections = slices.DeleteFunc(slices.Clone(b.sections), func(s section) bool { return s.targets == nil })
	}
	ok, err := b.run()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
	}
	if !ok {
		os.Exit(1)
	}
}

// choose declares a flag that narrows a list to the elements that it names.
func choose[T fmt.Stringer](list *[]T, name, usage string) {
	all := *list
	flag.Func(name, fmt.Sprintf("%s, with commas, out of %v", usage, all), func(value string) error {
		*list = nil
		for word := range strings.SplitSeq(value, ",") {
			i := slices.IndexFunc(all, func(e T) bool { return e.String() == word })
			if i < 0 {
				return fmt.Errorf("%q is none of %v", word, all)
			}
			*list = append(*list, all[i])
		}
		return nil
	})
}

func (b *bench) run() (ok bool, err error) {
	if b.scale < 0.01 {
		return false, errors.New("--scale must be at least 0.01")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A driver that has panicked holds its locks, and closing its pool would never end.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(10*time.Second, func() { os.Exit(1) }) })()
	defer b.close()
	if err := b.start(ctx); err != nil {
		return false, err
	}
	if b.profile != "" {
		f, err := os.Create(b.profile)
		if err != nil {
			return false, err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return false, err
		}
		defer pprof.StopCPUProfile()
	}
	// With the tiny heap of a bare process, the collector would run all the time,
	// which would cost the peers more than it does in a real host.
	ballast := make([]byte, 64<<20)
	defer runtime.KeepAlive(ballast)

	fmt.Printf("%s; %d cores; %s %s/%s; %s\n", cpuName(), runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, time.Now().Format(time.DateOnly))
	ok = true
	for _, s := range b.sections {
		b.current = s
		began := time.Now()
		if err := s.run(ctx, b); ctx.Err() != nil {
			return false, ctx.Err()
		} else if err != nil {
			ok = false
			fmt.Fprintf(os.Stderr, "bench: %s failed: %v\n", s, err)
		}
		fmt.Fprintf(os.Stderr, "(%s took %.0f s)\n", s, time.Since(began).Seconds())
	}
	return b.judge() && ok, nil
}

// scaled returns set at the size that --scale asks for.
func (b *bench) scaled(set dataset.Set) dataset.Set {
	set.Runs = int(float64(set.Runs) * b.scale)
	return set
}

// build compiles a stripped program and returns its path.
func (b *bench) build(ctx context.Context, pkg string) (string, error) {
	path := filepath.Join(b.scratch, filepath.Base(pkg)+".exe")
	_, err := command(ctx, "go", "build", "-ldflags=-s -w", "-o", path, "github.com/listruns/listruns/"+pkg)
	return path, err
}

func command(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}

func cpuName() string {
	if name := procField("/proc/cpuinfo", "model name"); name != "" {
		return name
	}
	return "unknown processor"
}

// procField returns the value of a "name: value" line, or "".
func procField(path, name string) string {
	text, _ := os.ReadFile(path) // only Linux has it
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
