package guess

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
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

func (g *guesser) evidence(c *source.Column) (byValue map[string]evidence) {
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
	return byValue
}

var constant = regexp.MustCompile(`^\(?['"]?([\w -]+)['"]?\)?(::.*)?$`)

func (g *guesser) mapStatuses(c *source.Column) {
	seen := g.evidence(c)
	if len(seen) > maxStatuses {
		g.fail("%s has over %d different values, so it is no status.\nName another column with --status.", c.Name, maxStatuses)
		return
	}
	values := g.storedStatuses(c, seen)
	for _, given := range slices.Sorted(maps.Keys(g.given.Statuses)) {
		if len(values) > 0 && !slices.Contains(values, given) {
			g.doubt("Statuses", "No row that was read has %q, which --statuses names; the values found are %s.", given, strings.Join(values, ", "))
		}
	}

	// The guesses do not see the flag, which so changes only the values that it names.
	g.guessStatuses(c, values, seen)
	if !hasStatus(g.Table.Statuses, filter.Failed) && g.systemStatuses == nil {
		g.statusRules()
	}
	maps.Copy(g.Table.Statuses, g.given.Statuses)
	if g.systemStatuses == nil && c.Choices() == nil {
		g.addUsualWords(c, values)
	}
	if len(g.Table.Statuses) == 0 {
		g.fail("table %s has no rows that show the values of %s.\nGive their meanings, as in --statuses 0=pending,1=running,2=completed,3=failed.", g.t, c.Name)
	}

	// A number would say less than the status, and a word that a rule overrides would say the wrong thing.
	if c.Kind != source.Integer && !slices.ContainsFunc(values, isNumber) && g.Table.StatusRules == nil {
		g.addLabel(display.LabelState, sqlstore.Label{Column: c.Name})
	}
}

func isNumber(value string) bool {
	_, err := strconv.Atoi(value)
	return err == nil
}

// storedStatuses returns the values that c has or is declared to take, the most frequent first.
func (g *guesser) storedStatuses(c *source.Column, seen map[string]evidence) []string {
	values := c.Choices()
	if values == nil {
		values = slices.Collect(maps.Keys(g.systemStatuses))
	}
	if c.Kind == source.Integer {
		values = slices.AppendSeq(values, maps.Keys(legend(c.Comment)))
	}
	if found := constant.FindStringSubmatch(c.Default); found != nil && !strings.EqualFold(found[1], "null") {
		values = append(values, found[1])
	}
	values = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(values, maps.Keys(seen)))))
	slices.SortStableFunc(values, func(a, b string) int { return seen[b].rows - seen[a].rows })
	return values
}

// guessStatuses maps each of some values, and doubts those that the user has not settled.
func (g *guesser) guessStatuses(c *source.Column, values []string, seen map[string]evidence) {
	statuses, names := map[string]filter.Status{}, legend(c.Comment)
	g.Table.Statuses = statuses
	var unknown, unsure []string
	for _, value := range values {
		status, sure := g.systemStatuses[value], true
		if status == "" {
			status, sure = meaning(cmp.Or(names[value], value))
		}
		e := seen[value]
		switch {
		case status == "":
			unknown = append(unknown, value)
			continue
		case sure:
		case status == filter.Pending && e.finished > e.rows/2:
			status = filter.Cancelled
		case status == filter.Pending && e.started > e.rows/2:
			status = filter.WaitingExternal
		}
		statuses[value] = status
		if !sure {
			unsure = append(unsure, value)
		}
	}
	for _, value := range unknown {
		statuses[value] = seen[value].status(hasStatus(statuses, filter.Completed))
	}

	settled := func(value string) bool { return g.given.Statuses[value] != "" }
	unknown, unsure = slices.DeleteFunc(unknown, settled), slices.DeleteFunc(unsure, settled)
	if len(unknown) > 0 {
		g.doubt("Statuses", "The meaning of some values of %s is not known, and is guessed from their rows' times and errors alone. Correct it with --statuses %s.",
			c.Name, g.statusesFlag(unknown))
	}
	if len(unsure) > 0 {
		g.doubt("Statuses", "These words are known only in part, or hosts use them in several senses. Correct them with --statuses %s.", g.statusesFlag(unsure))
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

// addUsualWords covers the statuses that the table does not have yet, or that the sample has
// missed, spelled like those that it has. The first failure would otherwise be listed as pending.
func (g *guesser) addUsualWords(c *source.Column, values []string) {
	model := ""
	switch i := slices.IndexFunc(values, isStatusWord); {
	case i >= 0:
		model = values[i]
	case len(values) > 0 || c.Kind != source.Text:
		g.doubt("Statuses", "These are the values in the rows that were read. Any other is listed as %s; --statuses adds one.", g.Table.OtherStatus)
		return
	case g.given.Statuses == nil:
		g.Table.Status = "lower(" + c.SQL + ")"
		g.doubt("Status", "No row shows the letter case of %s, so it is ignored, which no index can serve. Map the table again when it has rows.", c.Name)
	}
	mapped := map[string]bool{} // in lower case, since a column may ignore that
	for value := range g.Table.Statuses {
		mapped[strings.ToLower(value)] = true
	}
	for word, status := range usualMeanings {
		spelled := spelledLike(model, word)
		if !mapped[strings.ToLower(spelled)] {
			g.Table.Statuses[spelled] = status
			g.Unseen = append(g.Unseen, spelled)
		}
	}
}
