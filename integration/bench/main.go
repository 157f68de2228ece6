// Bench measures listruns beside its peers, prints the table of docs/performance.md,
// and fails if a target is missed or cannot be measured.
//
//	go run ./integration/bench --quick
//
// To work on one target, keep its data and profile it:
//
//	go run ./integration/bench --only label-common --stores sqlite --runs 100000 --data /var/tmp/runs --cpuprofile cpu.prof
//	go tool pprof -tagfocus of=listruns -top cpu.prof
//
// It starts a PostgreSQL server of its own, as the tests do.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"
)

// fullSize is the number of runs that the targets are set for.
const fullSize = 1_000_000

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	quick := flag.Bool("quick", false, "race for a fifth of the time")
	only := flag.String("only", "", fmt.Sprint("measure only the targets that match this `regexp`, out of ", targets))
	stores := flag.String("stores", "", fmt.Sprint("measure only on the stores that match this `regexp`, out of ", systems))
	runs := flag.Int("runs", fullSize, "load this `number` of runs")
	data := flag.String("data", "", "keep the databases in this `directory`, and use those that are there")
	reload := flag.Bool("reload", false, "load the bundled stores in --data anew, as after a change to their tables")
	profile := flag.String("cpuprofile", "", "write a CPU profile of the races to this `file`, with the labels target, store and of")
	flag.Parse()
	if *runs < smallSize {
		return fmt.Errorf("--runs must be at least %d", smallSize)
	}
	trials, err := choose(*only, *stores, *runs)
	if err != nil {
		return err
	}
	pace := pace{rounds: 25, least: 5 * time.Second, turn: 40 * time.Millisecond}
	if *quick {
		pace.rounds, pace.least = pace.rounds/5, pace.least/5
	}

	began := time.Now()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	depot, err := openDepot(*data, *reload)
	if err != nil {
		return err
	}
	defer depot.close()
	depot.load(ctx, trials)

	if *profile != "" {
		file, err := os.Create(*profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	// With the tiny heap of a bare process, the collector would run all the time,
	// which would cost the peers more than it does in a real host.
	ballast := make([]byte, 64<<20)
	defer runtime.KeepAlive(ballast)

	for _, t := range trials {
		t.outcome, t.err = t.measure(ctx, depot, pace)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		log.Print(t)
	}
	if !report(os.Stdout, trials, *runs, time.Since(began)) {
		return errors.New("not every target was met")
	}
	return nil
}

// choose returns the trials whose target and store match two regular expressions.
func choose(targetPattern, storePattern string, runs int) (trials []*trial, err error) {
	wantTarget, err := regexp.Compile(targetPattern)
	if err != nil {
		return nil, fmt.Errorf("--only: %w", err)
	}
	wantStore, err := regexp.Compile(storePattern)
	if err != nil {
		return nil, fmt.Errorf("--stores: %w", err)
	}
	trials = slices.DeleteFunc(allTrials(runs), func(t *trial) bool {
		return !wantTarget.MatchString(t.target.id) || !wantStore.MatchString(t.system.id)
	})
	if len(trials) == 0 {
		return nil, fmt.Errorf("--only and --stores leave nothing of %v on %v", targets, systems)
	}
	return trials, nil
}
