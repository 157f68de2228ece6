package main

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/pprof"
	"slices"
	"time"
)

const (
	ourName   = "listruns"
	plainName = "hand-written"
)

// A contender is one way to do a task.
type contender struct {
	name    string
	call    func() error // is timed
	prepare func()       // if set, comes before each call, and is not timed

	// answer does the task, and returns what any contender should.
	answer func() (any, error)
}

// asking returns the contender that calls ask.
func asking[T any](name string, ask func() (T, error)) contender {
	return contender{
		name:   name,
		answer: func() (any, error) { return ask() },
		call: func() error {
			_, err := ask()
			return err
		},
	}
}

// agree checks that all contenders give one answer, as JSON.
func agree(contenders []contender) error {
	var want []byte
	for _, c := range contenders {
		answer, err := c.answer()
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		got, err := json.Marshal(answer)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if want == nil {
			want = got
		}
		same := 0
		for same < min(len(got), len(want)) && got[same] == want[same] {
			same++
		}
		if same < max(len(got), len(want)) {
			from := max(0, same-100)
			return fmt.Errorf("the answers differ:\n%s: …%.200s\n%s: …%.200s", contenders[0].name, want[from:], c.name, got[from:])
		}
	}
	return nil
}

// A pace is how long a race takes. In each round, each contender has one turn.
type pace struct {
	rounds int           // at least so many
	least  time.Duration // and at least so long
	turn   time.Duration
}

// A timing is a contender's time for one call, in each round.
type timing struct {
	name   string
	rounds []time.Duration
}

func (t timing) String() string { return t.name + " " + duration(median(t.rounds)) }

// An outcome compares listruns with its fastest peer.
type outcome struct {
	timings    []timing
	ours, peer time.Duration
	ratio      float64 // the median over the rounds of the peer's time over ours
}

// race times listruns, which is the first contender, and its peers. They take turns, so that
// whatever else the machine does falls on all alike. A first round warms up and does not count.
func (p pace) race(ctx context.Context, contenders []contender) (outcome, error) {
	timings := make([]timing, len(contenders))
	began := time.Now()
	for round := 0; round <= p.rounds || time.Since(began) < p.least; round++ {
		for k := range contenders {
			i := (k + round) % len(contenders)
			took, err := p.takeTurn(ctx, contenders[i])
			if err != nil {
				return outcome{}, fmt.Errorf("%s: %w", contenders[i].name, err)
			}
			if round > 0 {
				timings[i] = timing{contenders[i].name, append(timings[i].rounds, took)}
			}
		}
	}
	return compare(timings), nil
}

// takeTurn calls c for the length of a turn, and returns its mean time.
func (p pace) takeTurn(ctx context.Context, c contender) (time.Duration, error) {
	pprof.SetGoroutineLabels(pprof.WithLabels(ctx, pprof.Labels("of", c.name)))
	defer pprof.SetGoroutineLabels(context.Background())
	var total, calls time.Duration
	for ; calls == 0 || total < p.turn; calls++ {
		if c.prepare != nil {
			c.prepare()
		}
		began := time.Now()
		if err := c.call(); err != nil {
			return 0, err
		}
		total += time.Since(began)
	}
	return total / calls, nil
}

func compare(timings []timing) outcome {
	ours := timings[0].rounds
	o := outcome{timings: timings, ours: median(ours)}
	for i, peer := range timings[1:] {
		ratios := make([]float64, len(ours))
		for round := range ratios {
			ratios[round] = float64(peer.rounds[round]) / float64(ours[round])
		}
		if ratio := median(ratios); i == 0 || ratio < o.ratio {
			o.ratio, o.peer = ratio, median(peer.rounds)
		}
	}
	return o
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
