package guess

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore"
)

var statusNames = words(
	`status|state`, `(status|state)_(type|id|code)|(run|job|task|execution|current)_(status|state)|phase`,
	`.*_(status|state)|(status|state)_name`, `outcome|conclusion|result`,
)

// maxStatuses is more than any host has; a column with more holds something else.
const maxStatuses = 50

func (g *guesser) status() {
	g.Table.OtherStatus = cmp.Or(g.given.OtherStatus, filter.Pending)
	var c *source.Column
	if g.given.Status == "" {
		c = g.statusColumn()
	} else {
		c = g.expression("--status", g.given.Status)
	}
	if c == nil {
		g.statusFromTimes()
		return
	}
	g.Table.Status = c.Name
	g.mapStatuses(c)
	if _, given := g.given.Labels["state"]; !given && len(g.Table.Statuses) > len(slices.Compact(slices.Sorted(maps.Values(g.Table.Statuses)))) {
		g.Table.Labels["state"] = sqlstore.Label{Column: c.Name} // what the mapping merges can still be told apart
	}
}

// statusColumn prefers a column with known words to one with a likelier name.
func (g *guesser) statusColumn() *source.Column {
	var worded, others []*source.Column
	for _, c := range g.find(statusNames, source.Text|source.Integer|source.UUID) {
		switch values, _, _ := g.values(c); {
		case len(values) > maxStatuses:
		case slices.ContainsFunc(append(values, c.Choices()...), isStatusWord):
			worded = append(worded, c)
		case statusNames.rank(g.names[c]...) < 2:
			others = append(others, c)
		}
	}
	if worded != nil {
		return g.choose("Status", "--status", worded)
	}
	c := g.choose("Status", "--status", others)
	return cmp.Or(g.lookUp(c), c)
}

func isStatusWord(value string) bool {
	status, _ := meaning(value)
	return status != "" && len(value) < 40
}

// evidence is what the rows with one stored status show.
type evidence struct{ rows, started, finished, failed int }

func (g *guesser) evidence(c *source.Column) (byValue map[string]evidence, whole bool) {
	flag := func(c *source.Column, condition func(*source.Column) string) *source.Column {
		if c == nil {
			return sqlColumn("0")
		}
		return oneIf(condition(c))
	}
	sample := g.sample(manyRows, c, flag(g.started, g.happened), flag(g.finished, g.happened), flag(g.fault, filled))
	byValue = map[string]evidence{}
	for _, group := range sample.Groups {
		e := byValue[group.Values[0]]
		e.rows += group.Rows
		for i, count := range []*int{&e.started, &e.finished, &e.failed} {
			if group.Values[i+1] == "1" {
				*count += group.Rows
			}
		}
		byValue[group.Values[0]] = e
	}
	delete(byValue, "")
	return byValue, sample.Whole
}

var constant = regexp.MustCompile(`^\(?['"]?([\w -]+)['"]?\)?(::.*)?$`)

func (g *guesser) mapStatuses(c *source.Column) {
	seen, whole := g.evidence(c)
	if len(seen) > maxStatuses {
		g.fail("%s has over %d different values, so it is no status.\nName another column with --status.", c.Name, maxStatuses)
		return
	}
	names, choices := legend(c.Comment), c.Choices()
	declared := choices
	if c.Kind == source.Integer {
		declared = slices.Collect(maps.Keys(names))
	}
	if found := constant.FindStringSubmatch(c.Default); found != nil && !strings.EqualFold(found[1], "null") {
		declared = append(declared, found[1])
	}
	values := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(declared, maps.Keys(seen)))))
	slices.SortStableFunc(values, func(a, b string) int { return seen[b].rows - seen[a].rows })

	for _, given := range slices.Sorted(maps.Keys(g.given.Statuses)) {
		if len(values) > 0 && !slices.Contains(values, given) {
			g.doubt("Statuses", "No row that was read has %q, which --statuses names; the values found are %s.", given, strings.Join(values, ", "))
		}
	}
	statuses := map[string]filter.Status{}
	maps.Copy(statuses, g.given.Statuses)
	var unknown, unsure []string
	for _, value := range values {
		if statuses[value] != "" {
			continue
		}
		status, sure := meaning(cmp.Or(names[value], value))
		switch e := seen[value]; {
		case status == "":
			unknown = append(unknown, value)
			continue
		case !sure && status == filter.Pending && e.started > e.rows/2:
			status = filter.WaitingExternal
		}
		if statuses[value] = status; !sure {
			unsure = append(unsure, value)
		}
	}
	for _, value := range unknown {
		statuses[value] = seen[value].status(hasStatus(statuses, filter.Completed))
	}
	g.Table.Statuses = statuses
	if unknown != nil {
		g.doubt("Statuses", "The meaning of some values of %s is not known, and is guessed from their rows' times and errors alone. Correct it with --statuses %s.",
			c.Name, g.statusesFlag(unknown))
	}
	if unsure != nil {
		g.doubt("Statuses", "Hosts use some of these words in other senses. Correct them with --statuses %s.", g.statusesFlag(unsure))
	}
	if g.given.Statuses == nil && !hasStatus(statuses, filter.Failed) {
		g.statusRules()
	}
	if choices == nil && g.given.Statuses == nil {
		g.addUsualWords(c, values, whole && len(seen) > 0)
	}
	g.finishOnlyWhenOver(c, seen)
	if len(statuses) == 0 {
		g.fail("table %s has no rows that show the values of %s.\nGive their meanings, as in --statuses 0=pending,1=running,2=completed,3=failed.", g.t, c.Name)
	}
}

// status is the likeliest for such rows. Most runs succeed, so of the finished
// ones the most frequent are completed, unless another value is known to be.
func (e evidence) status(completedIsKnown bool) filter.Status {
	switch most := e.rows / 2; {
	case e.failed > most, e.finished > most && completedIsKnown:
		return filter.Failed
	case e.finished > most:
		return filter.Completed
	case e.started > most:
		return filter.Running
	}
	return filter.Pending
}

func hasStatus(statuses map[string]filter.Status, s filter.Status) bool {
	return slices.Contains(slices.Collect(maps.Values(statuses)), s)
}

// statusesFlag returns the value of --statuses that repeats the guesses for some values.
func (g *guesser) statusesFlag(values []string) string {
	var pairs []string
	for _, value := range slices.Sorted(slices.Values(values)) {
		pairs = append(pairs, value+"="+string(g.Table.Statuses[value]))
	}
	flag := strings.Join(pairs, ",")
	if !shellSafe.MatchString(flag) {
		return "'" + strings.ReplaceAll(flag, "'", `'\''`) + "'"
	}
	return flag
}

var shellSafe = regexp.MustCompile(`^[\w=,.-]*$`)

// addUsualWords covers the statuses that a sample may have missed, in the letter
// case of those that it has. A rare failure would otherwise be listed as pending.
func (g *guesser) addUsualWords(c *source.Column, seen []string, whole bool) {
	var added []string
	worded := c.Kind == source.Text && len(seen) == 0 || slices.ContainsFunc(seen, isStatusWord)
	for status := range filter.AllStatuses.All() {
		if whole || !worded || hasStatus(g.Table.Statuses, status) {
			continue
		}
		for _, word := range usualWords[status] {
			if len(seen) > 0 && seen[0] == strings.ToUpper(seen[0]) {
				word = strings.ToUpper(word)
			} else if len(seen) > 0 && seen[0] != strings.ToLower(seen[0]) {
				word = strings.ToUpper(word[:1]) + word[1:]
			}
			g.Table.Statuses[word], added = status, append(added, word)
		}
	}
	text := "These are the values that the table has now"
	if added != nil {
		text = fmt.Sprintf("No row that was read has %s; they are here in case others do", strings.Join(added, ", "))
	} else if !whole {
		text = "These are the values in a sample of the rows"
	}
	g.doubt("Statuses", "%s. Any other is listed as %s; --statuses adds one.", text, g.Table.OtherStatus)
}
