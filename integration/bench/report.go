package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"
)

// report prints the trials as Markdown, and reports whether all were measured and met their goal.
func report(w io.Writer, trials []*trial, runs int, took time.Duration) (ok bool) {
	fmt.Fprintf(w, "Measured on %s with %d cores of %s and %s, in %v.\n",
		time.Now().Format(time.DateOnly), runtime.NumCPU(), processor(), runtime.Version(), took.Round(time.Second))
	if runs != fullSize {
		fmt.Fprintf(w, "The targets are set for %d runs, and these were %d.\n", fullSize, runs)
	}
	fmt.Fprint(w, "\n| Task | Must | Aim |")
	for _, s := range systems {
		fmt.Fprint(w, " ", s.title, " |")
	}
	fmt.Fprintln(w, "\n|---|--:|--:|"+strings.Repeat("--:|", len(systems)))
	printRows(w, "Bundled stores", trials, false)
	printRows(w, "An existing table", trials, true)

	ok = true
	var goals, met, reached int
	for _, t := range trials {
		ok = ok && t.reaches(t.goal().must)
		if t.goal() == (goal{}) {
			continue
		}
		goals++
		if t.reaches(t.goal().must) {
			met++
		}
		if t.reaches(t.goal().aim) {
			reached++
		}
	}
	fmt.Fprintf(w, "\nOf %d musts, %d are met. So are %d aims.\n", goals, met, reached)
	return ok
}

// printRows prints a row for each target on one kind of store, under a heading.
func printRows(w io.Writer, heading string, trials []*trial, existing bool) {
	for _, target := range targets {
		if target.existing != existing {
			continue
		}
		var musts, aims []string
		cells := make([]string, len(systems))
		for _, t := range trials {
			if t.target == target {
				cells[slices.Index(systems, t.system)] = t.cell()
				musts, aims = append(musts, bound(t.goal().must)), append(aims, bound(t.goal().aim))
			}
		}
		if musts == nil {
			continue
		}
		if heading != "" {
			fmt.Fprintf(w, "| **%s** |%s\n", heading, strings.Repeat(" |", 2+len(systems)))
			heading = ""
		}
		fmt.Fprintf(w, "| %s | %s | %s | %s |\n", target.title,
			strings.Join(slices.Compact(musts), ", "), strings.Join(slices.Compact(aims), ", "), strings.Join(cells, " | "))
	}
}

func (t *trial) cell() string {
	if t.err != nil {
		return "**not measured**"
	}
	ratio := times(t.outcome.ratio)
	if !t.reaches(t.goal().must) {
		ratio = "**missed: " + ratio + "**"
	}
	return fmt.Sprintf("%s (%s, %s)", ratio, duration(t.outcome.ours), duration(t.outcome.peer))
}

func bound(ratio float64) string {
	if ratio == 0 {
		return ""
	}
	return fmt.Sprint(ratio, "×")
}

func times(ratio float64) string {
	switch {
	case ratio < 0.1:
		return fmt.Sprintf("%.3f×", ratio)
	case ratio < 2:
		return fmt.Sprintf("%.2f×", ratio)
	case ratio < 20:
		return fmt.Sprintf("%.1f×", ratio)
	}
	return fmt.Sprintf("%.0f×", ratio)
}

func duration(d time.Duration) string {
	ms := d.Seconds() * 1000
	switch {
	case ms < 1:
		return fmt.Sprintf("%.2f ms", ms)
	case ms < 10:
		return fmt.Sprintf("%.1f ms", ms)
	}
	return fmt.Sprintf("%.0f ms", ms)
}

func processor() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if found := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); found != nil {
		return string(found[1])
	}
	return runtime.GOARCH
}
