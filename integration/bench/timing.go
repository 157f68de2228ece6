package main

import (
	"context"
	"fmt"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A timed is something to time. i counts its calls, so that it can rotate
// through its inputs.
type timed struct {
	name string
	call func(i int) error
}

// A pace is how long a race takes: in each round, each entrant has one turn.
type pace struct {
	rounds int
	turn   time.Duration
}

var (
	careful = pace{31, 40 * time.Millisecond} // for a figure that is quoted
	brief   = pace{5, 12 * time.Millisecond}  // for one of hundreds
	slow    = pace{3, 60 * time.Millisecond}  // for calls that outlast a turn
)

// A timing is the nanoseconds per call in each round.
type timing []float64

// timings are those of one race, by the entrants' names.
type timings map[string]timing

// race times the entrants in turns, so that whatever else the machine does
// falls on all of them alike. A first round warms up and does not count.
func (p pace) race(ctx context.Context, title string, entrants ...timed) (timings, error) {
	result, calls := timings{}, make([]int, len(entrants))
	for round := range 1 + p.rounds {
		for k := range entrants {
			k = (k + round) % len(entrants)
			e, n := entrants[k], 0
			pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("case", title, "of", e.name)))
			start := time.Now()
			for ; n == 0 || time.Since(start) < p.turn; n++ {
				if err := e.call(calls[k] + n); err != nil {
					return nil, fmt.Errorf("%s: %s: %w", title, e.name, err)
				}
			}
			if calls[k] += n; round > 0 {
				result[e.name] = append(result[e.name], float64(time.Since(start))/float64(n))
			}
			pprof.SetGoroutineLabels(context.Background())
		}
	}
	return result, ctx.Err()
}

// lead returns how many times as long as listruns the fastest of these peers
// takes, or the fastest of all if none is named.
func (t timings) lead(peers ...string) (ratio float64) {
	for name, peer := range t {
		if name == us || name == floor || peers != nil && !slices.Contains(peers, name) {
			continue
		}
		if r := peer.over(t[us]); ratio == 0 || r < ratio {
			ratio = r
		}
	}
	return ratio
}

// cells returns the time of base, and then those of the others beside it.
func (t timings) cells(base string, others ...string) []any {
	cells := []any{t[base]}
	for _, name := range others {
		cells = append(cells, t[name].beside(t[base]))
	}
	return cells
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

// String returns the median.
func (t timing) String() string {
	if len(t) == 0 {
		return ""
	}
	value, unit := t.median()/1e3, "µs"
	if value >= 1000 {
		value, unit = value/1e3, "ms"
	}
	if value < 10 {
		return fmt.Sprintf("%.1f %s", value, unit)
	}
	return number(int(value+0.5)) + " " + unit
}

// beside returns the median, and in brackets the ratio to other.
func (t timing) beside(other timing) string {
	if len(t) == 0 {
		return ""
	}
	return fmt.Sprintf("%v (%s)", t, times(t.over(other)))
}

func times(ratio float64) string {
	switch {
	case ratio < 2:
		return fmt.Sprintf("%.2f×", ratio)
	case ratio < 20:
		return fmt.Sprintf("%.1f×", ratio)
	}
	return number(int(ratio+0.5)) + "×"
}

// number groups the digits of n in threes.
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

// heading begins a Markdown table.
func heading(title string, columns ...any) {
	fmt.Printf("\n%s\n\n", title)
	fmt.Println(strings.Repeat("|---", row(columns...)) + "|")
}

// row prints a row and returns its width. A slice stands for its elements.
func row(cells ...any) int {
	var flat []any
	for _, cell := range cells {
		if several, ok := cell.([]any); ok {
			flat = append(flat, several...)
		} else {
			flat = append(flat, cell)
		}
	}
	for _, cell := range flat {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
	return len(flat)
}
