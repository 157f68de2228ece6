package ui

import (
	"strings"
	"unicode/utf8"
)

// cellSizes say about how many characters fit in a row's cell for errors and labels, at
// each width that table.css tells apart. A label that is wider than it seems is cut
// short, so none is ever out of sight and uncounted.
var cellSizes = []struct {
	class      string
	characters int
}{{"small", 36}, {"medium", 64}, {"large", 108}}

const maxRowLabels = 6

// rowLabels are the labels of a row, and the number that it has no room for.
type rowLabels struct {
	Shown []rowLabel
	Rest  []rowRest
}

type rowLabel struct {
	labelLink
	Sizes string // the classes of the sizes at which it shows
}

type rowRest struct {
	Count int
	Names string // of the labels that it stands for
	Sizes string
}

// fitLabels lays labels out in a cell of which so many characters are taken.
func fitLabels(labels []labelLink, taken int) (fitted rowLabels) {
	for _, size := range cellSizes {
		n := labelsThatFit(labels, size.characters-taken)
		if taken == 0 {
			n = max(n, min(len(labels), 1))
		}
		for i, l := range labels[:n] {
			if i == len(fitted.Shown) {
				fitted.Shown = append(fitted.Shown, rowLabel{labelLink: l})
			}
			fitted.Shown[i].Sizes += " " + size.class
		}
		rest := labels[n:]
		if len(rest) == 0 {
			continue
		}
		if len(fitted.Rest) == 0 || fitted.Rest[len(fitted.Rest)-1].Count != len(rest) {
			fitted.Rest = append(fitted.Rest, rowRest{Count: len(rest), Names: spellLabels(rest)})
		}
		fitted.Rest[len(fitted.Rest)-1].Sizes += " " + size.class
	}
	return fitted
}

func labelsThatFit(labels []labelLink, room int) int {
	const padding, longest = 3, 40
	for i, l := range labels {
		room -= min(utf8.RuneCountInString(l.Name)+utf8.RuneCountInString(l.Value), longest) + padding
		if room < 0 || i == maxRowLabels {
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
