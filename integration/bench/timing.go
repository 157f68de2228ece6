package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"strings"
	"time"
)

// A timed is something to time. i counts its calls, so that it can rotate
// through its inputs.
type timed struct {
	name string
	call func(i int) error
}

// A timing is the nanoseconds per call in each round.
type timing []float64

// race times the entrants in turns, so that whatever else the machine does
// falls on all of them alike. A first round warms up and does not count.
func race(ctx context.Context, rounds int, entrants ...timed) (map[string]timing, error) {
	const turn = 40 * time.Millisecond
	timings, calls := map[string]timing{}, make([]int, len(entrants))
	for round := range 1 + rounds {
		for k := range entrants {
			k = (k + round) % len(entrants)
			e, n, start := entrants[k], 0, time.Now()
			pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("of", e.name)))
			for ; n < 2 || time.Since(start) < turn; n++ {
				if err := e.call(calls[k] + n); err != nil {
					return nil, fmt.Errorf("%s: %w", e.name, err)
				}
			}
			pprof.SetGoroutineLabels(ctx)
			if calls[k] += n; round > 0 {
				timings[e.name] = append(timings[e.name], float64(time.Since(start))/float64(n))
			}
		}
	}
	return timings, ctx.Err()
}

func (t timing) median() float64 { return slices.Sorted(slices.Values(t))[len(t)/2] }

// over returns the median, over the rounds, of t's time divided by other's.
func (t timing) over(other timing) float64 {
	ratios := make(timing, len(t))
	for i := range t {
		ratios[i] = t[i] / other[i]
	}
	return ratios.median()
}

// String returns the median in microseconds.
func (t timing) String() string {
	switch {
	case len(t) == 0:
		return ""
	case t.median() < 10e3:
		return fmt.Sprintf("%.2f", t.median()/1e3)
	}
	return fmt.Sprintf("%.0f", t.median()/1e3)
}

// beside returns the median, and in brackets the ratio to other.
func (t timing) beside(other timing) string {
	if len(t) == 0 {
		return ""
	}
	return fmt.Sprintf("%v (%s)", t, times(t.over(other)))
}

func times(ratio float64) string {
	if ratio < 2 {
		return fmt.Sprintf("%.2f×", ratio)
	}
	return fmt.Sprintf("%.1f×", ratio)
}

// heading begins a Markdown table.
func heading(title string, columns ...any) {
	fmt.Printf("\n%s\n\n", title)
	row(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
}
