// Bench measures listruns beside its peers and prints the tables of
// docs/performance.md.
//
//	go run ./integration/bench --quick          # the targets; fails if one is missed
//	go run ./integration/bench                  # everything
//	go run ./integration/bench --only http,api  # some sections
//
// It starts its own PostgreSQL, unless LISTRUNS_POSTGRES_DSN names a server.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

var sections = []struct {
	name string
	run  func(context.Context, *bench) error
}{
	{"targets", targets},
	{"matrix", matrix},
	{"api", interfaces},
	{"http", overHTTP},
	{"history", history},
	{"writes", writes},
	{"scale", scale},
	{"footprint", footprint},
}

func main() {
	b := new(bench)
	quick := flag.Bool("quick", false, "run only the section targets")
	only := flag.String("only", "", "run only these `sections`: "+strings.Join(sectionNames(), ","))
	profile := flag.String("cpuprofile", "", "write a CPU profile to this `file`; timed calls carry the label \"of\"")
	flag.IntVar(&b.runs, "runs", 200_000, "the `number` of runs to load")
	flag.IntVar(&b.largest, "largest", 10_000_000, "the largest `number` of runs in the section scale")
	flag.Parse()
	chosen := sectionNames()
	if *quick {
		chosen = chosen[:1]
	} else if *only != "" {
		chosen = strings.Split(*only, ",")
	}
	if err := b.run(chosen, *profile); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func sectionNames() (names []string) {
	for _, s := range sections {
		names = append(names, s.name)
	}
	return names
}

func (b *bench) run(chosen []string, profile string) error {
	for _, name := range chosen {
		if !slices.Contains(sectionNames(), name) {
			return fmt.Errorf("no section is named %q", name)
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	defer b.close()
	if err := b.start(); err != nil {
		return err
	}
	if profile != "" {
		f, err := os.Create(profile)
		if err != nil {
			return err
		}
		defer f.Close()
		if err := pprof.StartCPUProfile(f); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	// With the tiny heap of a bare process, the collector would run all the time,
	// which would cost the peers more than it does in a real host.
	ballast := make([]byte, 64<<20)
	defer runtime.KeepAlive(ballast)

	fmt.Printf("%s; %d cores; %s %s/%s; %s\n", cpuName(), runtime.NumCPU(), runtime.Version(), runtime.GOOS, runtime.GOARCH, time.Now().Format(time.DateOnly))
	for _, s := range sections {
		if slices.Contains(chosen, s.name) {
			if err := s.run(ctx, b); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
	}
	return errors.Join(b.missed...)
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
