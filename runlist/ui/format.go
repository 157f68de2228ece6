package ui

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage"
)

// A status is how the page shows one.
type status struct {
	Value filter.Status // also the id of its icon
	Text  string
	Tone  string // the class of its colour
}

// retryingStatus is shown in place of pending or running. It is none of the protocol's.
var retryingStatus = status{"retrying", "Retrying", "wait"}

// shownStatus returns a run's status, in the host's own word if it has one.
func shownStatus(run *storage.Run) *status {
	s := *statusOf(run.Status)
	if display.Retrying(run) {
		s = retryingStatus
	}
	s.Text = cmp.Or(display.State(run), s.Text)
	return &s
}

// statuses are in the order of the tabs and, from the bottom, of a bar.
var statuses = []status{
	{filter.Failed, "Failed", "bad"},
	{filter.Running, "Running", "busy"},
	{filter.Completed, "Completed", "good"},
	{filter.Pending, "Pending", "idle"},
	{filter.WaitingApproval, "Needs approval", "wait"},
	{filter.WaitingInput, "Needs input", "wait"},
	{filter.WaitingExternal, "Waiting", "wait"},
	{filter.Paused, "Paused", "wait"},
	{filter.Cancelling, "Cancelling", "idle"},
	{filter.Cancelled, "Cancelled", "idle"},
}

func statusOf(s filter.Status) *status {
	for i := range statuses {
		if statuses[i].Value == s {
			return &statuses[i]
		}
	}
	return &status{s, string(s), "idle"}
}

// number groups the digits of a count.
func number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// duration gives the two largest units of d.
func duration(d time.Duration) string {
	switch s := int64(d / time.Second); {
	case d < time.Second:
		return fmt.Sprintf("%dms", d.Milliseconds())
	case d < 10*time.Second:
		return fmt.Sprintf("%d.%ds", s, d.Milliseconds()%1000/100)
	case d < time.Minute:
		return fmt.Sprintf("%ds", s)
	case d < time.Hour:
		return fmt.Sprintf("%dm %02ds", s/60, s%60)
	case d < day:
		return fmt.Sprintf("%dh %02dm", s/3600, s/60%60)
	default:
		return fmt.Sprintf("%dd %02dh", s/86400, s/3600%24)
	}
}

func size(bytes int) string {
	switch {
	case bytes < 1<<10:
		return fmt.Sprintf("%d B", bytes)
	case bytes < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(bytes)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
}

// firstLine returns the first line that has any text, cut to what a row can show.
// It is a copy, and so does not keep a large s in memory.
func firstLine(s string) string {
	const longest = 300
	s = strings.TrimSpace(s)
	if i := strings.IndexAny(s, "\r\n"); i >= 0 {
		s = s[:i]
	}
	if len(s) > longest {
		return s[:runeStart(s, longest)] + "…"
	}
	return strings.Clone(s)
}

// runeStart returns the start of the character that holds s[i].
func runeStart(s string, i int) int {
	for i > 0 && !utf8.RuneStart(s[i]) {
		i--
	}
	return i
}
