package ui

import (
	"strings"
	"unicode/utf8"
)

// cellSizes say about how many characters fit in a row's cell for errors and labels, from
// each width on that table.css tells apart. A label that is wider than it seems is cut
// short, so none is ever out of sight and uncounted.
var cellSizes = []int{20, 36, 49, 63, 81, 108}

const maxRowLabels = 6

// rowLabels are the labels of a row, and the number that it has no room for.
type rowLabels struct {
	Shown []rowLabel
	Rest  []rowRest
}

type rowLabel struct {
	labelLink
	From int // the index of the first size at which it shows
}

// A rowRest counts the labels that have no room, at some sizes.
type rowRest struct {
	Count       int
	Names       string
	From, Until int // indexes of sizes
}

// fitLabels lays labels out in a cell of which so many characters are taken.
func fitLabels(labels []labelLink, taken int) (fitted rowLabels) {
	for size, characters := range cellSizes {
		n := labelsThatFit(labels, characters-taken)
		if taken == 0 {
			n = max(n, min(len(labels), 1))
		}
		for _, l := range labels[len(fitted.Shown):n] {
			fitted.Shown = append(fitted.Shown, rowLabel{l, size})
		}
		rest := labels[n:]
		if len(rest) == 0 {
			break
		}
		if len(fitted.Rest) == 0 || fitted.Rest[len(fitted.Rest)-1].Count != len(rest) {
			fitted.Rest = append(fitted.Rest, rowRest{Count: len(rest), Names: spellLabels(rest), From: size})
		}
		fitted.Rest[len(fitted.Rest)-1].Until = size + 1
	}
	return fitted
}

// labelsThatFit leaves room for the count of the others.
func labelsThatFit(labels []labelLink, room int) int {
	const padding, longest, count = 3, 40, 6
	for i, l := range labels {
		room -= min(utf8.RuneCountInString(l.Name)+utf8.RuneCountInString(l.Value), longest) + padding
		last := i == len(labels)-1
		if room < 0 || !last && room < count || i == maxRowLabels {
			return i
		}
	}
	return len(labels)
}

func spellLabels(labels []labelLink) string {
	parts := make([]string, len(labels))
	for i, l := range labels {
		parts[i] = strings.TrimSpace(l.Name + " " + l.Value)
	}
	return firstLine(strings.Join(parts, ", "))
}
