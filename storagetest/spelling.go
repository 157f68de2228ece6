package storagetest

import (
	"slices"
	"strings"
)

// A confusion is a way in which a careless query takes one name for another.
// Given a fresh name of letters, it returns names that differ only in that way.
type confusion func(name string) []string

func byCase(name string) []string {
	return []string{name, strings.ToUpper(name[:1]) + name[1:], strings.ToUpper(name)}
}

func byPrefix(name string) []string {
	return []string{name, name + "2", name + "-eu", name + ".eu", "x" + name, name[:len(name)-1]}
}

// LIKE reads _ as any character and a regular expression reads . so.
func byWildcard(name string) []string {
	return []string{name + "_a", name + ".a", name + "xa", name + "-a"}
}

// Only a workflow is written with a tilde: no new tenant or run id may hold one.
func byTilde(name string) []string { return []string{name, name + "~a"} }

func byAnonymity(name string) []string { return []string{name, "anon:" + name} }

// spellings returns a name, and the others that a database reads as the same
// number or UUID.
func spellings(name string) []string {
	return distinct([]string{name, "0" + name, name + ".0", name + "e0", strings.TrimLeft(name, "0"),
		strings.ToUpper(name), strings.ReplaceAll(name, "-", "")})
}

func distinct(names []string) []string {
	var kept []string
	for _, name := range names {
		if name != "" && !slices.Contains(kept, name) {
			kept = append(kept, name)
		}
	}
	return kept
}

// lookalikes returns names that c confuses: those to write runs under, which
// the shape can hold, and those to ask for. A column that is not text holds
// none but the usual ones, and must still tell the others from them.
func (s Shape) lookalikes(c confusion, usual []string) (written, asked []string) {
	asked = distinct(c(usual[0]))
	if s.isText() {
		return asked, asked
	}
	return usual, distinct(append(asked, usual...))
}

// numbers is lookalikes for the spellings of a number.
func (s Shape) numbers(usual []string) (written, asked []string) {
	if s.isText() {
		usual = Integer(0).fresh("", 1)
	}
	return s.lookalikes(spellings, usual)
}

// absent returns a name that is not among the used ones: of this shape, if it
// has any left.
func (s Shape) absent(used []string) string {
	for _, name := range s.fresh("absent", len(used)+1) {
		if !slices.Contains(used, name) {
			return name
		}
	}
	return Shape{}.absent(used)
}

// tooLarge returns an unused number that no integer column holds.
func tooLarge() string { return "9" + Integer(20).fresh("", 1)[0] }
