package guess

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// at returns a pattern for the names of the time of some events.
func at(events string) string {
	return `((date|time|ts|gmt|dt)_?)?(` + events + `)(_?(at|on|time|date|datetime|timestamp|ts))?(_(utc|unix|epoch|ms|millis|us|ns|epoch_ms))?`
}

var (
	createdNames  = words(at(`created?|creation|inserted|insert|c`), at(`submitted|submit|submission|added|requested|received|enqueued`))
	startedNames  = words(at(`started|start|begin|began`), at(`attempted|performed|executed|processed|locked`))
	finishedNames = words(at(`finished|finish|completed|complete|completion|finali[sz]ed`), at(`ended|end|stopped|stop|closed?|done`))

	// If a table has no creation time, one of these is the next best.
	standInNames = words(at(`queued|triggered|launched|launch`), at(`started|start|begin|began`),
		at(`scheduled|execution|logical|run|fired?`), `time|timestamp|ts|date|at`)
)

func (g *guesser) times() {
	created := g.created()
	if created == nil {
		return
	}
	g.Table.CreatedAt, g.Table.Zone = created.Name, g.given.Zone
	g.timeUnit(created)
	delete(g.taken, created) // it may be the start too

	sameUnit := func(c *source.Column) bool {
		unit, ok := g.clock(c)
		if c.Kind == source.Float && g.Table.TimeUnit == 0 { // seconds with a fraction need no unit
			return ok && (unit == time.Second || unit == unknownUnit)
		}
		return ok && (unit == notCounted || unit == g.Table.TimeUnit || unit == unknownUnit && g.Table.TimeUnit != 0)
	}
	if g.given.Finished != "" {
		g.finished = g.expression("--finished", g.given.Finished)
	} else {
		g.finished = g.choose("FinishedAt", "--finished", keep(g.find(finishedNames, timeKinds), sameUnit))
		g.addOtherFinishes(keep(g.find(slices.Concat(failedNames, cancelledNames), timeKinds), sameUnit))
	}
	if g.given.Started != "" {
		g.started = g.expression("--started", g.given.Started)
	} else {
		g.started = g.choose("Members", "--started", keep(g.find(startedNames, timeKinds), sameUnit))
	}
	g.timeLayout(created)
	if g.taken[created] = true; g.finished != nil {
		g.Table.FinishedAt = g.finished.Name
	} else if g.given.Finished == "" {
		g.doubt("FinishedAt", "No column looks like a finish time, so runs have no duration; --finished names one.")
	}
	if g.started != nil {
		g.Table.Members[g.started.Name] = storage.MemberStartedAt
	}
}

// addOtherFinishes is for a host that has one time for completing, another for failing, and so on.
func (g *guesser) addOtherFinishes(others []*source.Column) {
	if g.finished == nil || !strings.Contains(g.names[g.finished][0], "complete") {
		return
	}
	var parts []string
	for _, c := range append([]*source.Column{g.finished}, others...) {
		if g.happened(c) == c.SQL+" IS NOT NULL" {
			parts = append(parts, c.SQL)
		}
	}
	if len(parts) > 1 && parts[0] == g.finished.SQL {
		g.finished = sqlColumn("coalesce(" + strings.Join(parts, ", ") + ")")
	}
}

func (g *guesser) created() *source.Column {
	if g.given.Created != "" {
		c := g.expression("--created", g.given.Created)
		if c == nil {
			g.fail("--created cannot be none, since that time orders the list")
			return nil
		}
		if g.t.Column(c.Name) == nil {
			c.Kind = g.kindOfTimes(c)
		}
		if _, ok := g.clock(c); !ok && g.given.TimeUnit == 0 && g.given.TimeLayout == "" {
			values, _, _ := g.values(c)
			g.fail("--created: %s does not hold times; it is %s, with values such as %.40q.\n"+
				"For a count since 1970, give its --time-unit.", c.Name, c.Type, values[:min(len(values), 2)])
		}
		return c
	}
	usable := func(c *source.Column) bool {
		_, ok := g.clock(c)
		return ok && !c.OnUpdate
	}
	c := g.choose("CreatedAt", "--created", keep(g.find(createdNames, timeKinds), usable))
	if c == nil {
		// A run without the time could not be listed, so that matters more than the name.
		standIns := keep(g.find(standInNames, timeKinds), usable)
		c = first(slices.Concat(
			keep(standIns, func(c *source.Column) bool { return !c.Nullable && !g.lacksTimes(c) }),
			keep(standIns, func(c *source.Column) bool { return !g.lacksTimes(c) }),
			standIns))
		if c == nil {
			for _, other := range g.t.Columns {
				g.taken[other] = other.Kind&timeKinds == 0 || !usable(other)
			}
			g.cannotTell("the time at which a run was created", "--created", timeKinds)
			return nil
		}
		g.doubt("CreatedAt", "No column looks like a creation time, so %s stands in. It must never change; --created takes another column.", c.Name)
	}
	if g.lacksTimes(c) {
		g.doubt("CreatedAt", "Some rows have no time in %s, and cannot be listed in their place; --created takes another column.", c.Name)
	}
	return c
}

// kindOfTimes tells from its values how an expression gives times.
func (g *guesser) kindOfTimes(c *source.Column) source.Kind {
	values, _, _ := g.values(c)
	if len(values) > 0 && !slices.ContainsFunc(values, textTime.MatchString) {
		return source.Float
	}
	return source.Timestamp
}

func (g *guesser) lacksTimes(c *source.Column) bool {
	values, _, empty := g.values(c)
	return empty > 0 || slices.ContainsFunc(values, noTime.MatchString)
}

func (g *guesser) timeUnit(created *source.Column) {
	unit, isTime := g.clock(created)
	switch _, filled, _ := g.values(created); {
	case g.given.TimeUnit != 0 && isTime && unit == notCounted && filled > 0:
		g.fail("--time-unit is for times that are numbers, and those in %s are not", created.Name)
	case g.given.TimeUnit != 0:
		unit = g.given.TimeUnit
	case unit == unknownUnit && g.system != nil && g.system.TimeUnit != 0:
		unit = g.system.TimeUnit
	case unit == unknownUnit:
		if unit = time.Second; millisecondNames.has(g.names[created]...) {
			unit = time.Millisecond
		}
		g.doubt("TimeUnit", "No row shows the unit of %s; --time-unit takes s, ms, us or ns.", created.Name)
	}
	g.Table.TimeUnit = unit
}

// What clock returns in place of a unit.
const (
	notCounted  time.Duration = 0 // a timestamp or text
	unknownUnit time.Duration = -1
)

var (
	millisecondNames = words(`.*_(ms|millis)`)

	textTime = regexp.MustCompile(`^\d{4}-\d\d-\d\d[T ]\d\d:\d\d`)
	noTime   = regexp.MustCompile(`^(0(\.0*)?$|-1$|000[01]-)`) // how hosts write "not yet"
)

// clock reports whether c holds times and, if it counts them from 1970, in what unit.
func (g *guesser) clock(c *source.Column) (unit time.Duration, ok bool) {
	if c.Kind&timeKinds == 0 || c.Kind == source.Timestamp && g.t.Dialect != sqlstore.SQLite {
		return notCounted, c.Kind == source.Timestamp
	}
	values, _, _ := g.values(c)
	votes := map[time.Duration]int{}
	values = slices.DeleteFunc(values, noTime.MatchString)
	for _, value := range values {
		if unit, ok := unitOf(value); ok {
			if votes[unit]++; votes[unit] > len(values)/2 {
				return unit, true
			}
		}
	}
	if c.Kind&(source.Integer|source.Float) != 0 {
		return unknownUnit, len(values) == 0
	}
	return notCounted, len(values) == 0
}

// unitOf finds the one unit, if any, in which a number is a time of these decades.
func unitOf(value string) (time.Duration, bool) {
	const year1990, year2100 = 631e6, 4102e6
	n, _ := strconv.ParseFloat(value, 64)
	for unit := time.Second; unit > 0; unit /= 1000 {
		if seconds := n * unit.Seconds(); year1990 < seconds && seconds < year2100 {
			return unit, true
		}
	}
	return notCounted, textTime.MatchString(value)
}

// happened returns the condition that a time is set.
func (g *guesser) happened(c *source.Column) string {
	switch unit, ok := g.clock(c); {
	case !ok:
		return c.SQL + " IS NOT NULL"
	case unit != notCounted:
		return c.SQL + " > 0"
	}
	if values, _, _ := g.values(c); !c.Nullable || c.Kind == source.Text || slices.ContainsFunc(values, noTime.MatchString) {
		return c.SQL + " > '1971-01-01'"
	}
	return c.SQL + " IS NOT NULL"
}
