// Package gofile writes a proposed mapping as Go source.
package gofile

import (
	"cmp"
	"fmt"
	"go/format"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/guess"
	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

const library = "github.com/listruns/listruns/"

// Format returns a file of package main whose function Mapping returns p's
// table. Its doubts are comments, and so are the statements of the index for the
// list's order, if that is missing, and of others that would help.
func Format(p *guess.Proposal, order []string, indexes []sqlstore.Suggestion) ([]byte, error) {
	f := file{Proposal: p, imports: map[string]bool{library + "filter": true, library + "storage/sqlstore": true}}
	f.comment(fmt.Sprintf("Mapping describes the table %s to sqlstore.OpenTable. It was proposed by listruns map, and is yours to edit.", p.Table.Name))
	if order != nil {
		f.index("Without this index each page reads the whole table. Add it before you serve, and set Indexes to OneIndex:", order)
	} else if p.Table.Indexes == sqlstore.NoIndex {
		f.comment("Each page may read the whole table. For a list that an index orders, Name must be a table and CreatedAt a column.")
	}
	f.printf("func Mapping() sqlstore.Table {\n")
	zone := f.zone(p.Table.Zone)
	f.printf("return sqlstore.Table{\n")
	f.fields(&p.Table, zone)
	f.printf("}\n}\n\n")
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(s sqlstore.Suggestion) bool { return slices.Equal(s.Statements, order) })
	if len(indexes) > 0 {
		f.comment("These indexes are optional. Each speeds up one kind of request.")
	}
	for _, index := range indexes {
		f.index("For "+index.For+":", index.Statements)
	}

	head := "package main\n\nimport (\n"
	if f.imports["time"] {
		head += "\"time\"\n\n"
	}
	for _, path := range slices.Sorted(maps.Keys(f.imports)) {
		if path != "time" {
			head += strconv.Quote(path) + "\n"
		}
	}
	return format.Source([]byte(head + ")\n\n" + f.text.String()))
}

type file struct {
	*guess.Proposal
	text    strings.Builder
	imports map[string]bool
}

func (f *file) printf(format string, args ...any) { fmt.Fprintf(&f.text, format, args...) }

var (
	dialects = map[sqlstore.Dialect]string{sqlstore.SQLite: "SQLite", sqlstore.PostgreSQL: "PostgreSQL", sqlstore.MySQL: "MySQL"}
	units    = map[time.Duration]string{time.Second: "Second", time.Millisecond: "Millisecond", time.Microsecond: "Microsecond", time.Nanosecond: "Nanosecond"}
	members  = map[storage.Members]string{storage.MemberStartedAt: "StartedAt", storage.MemberError: "Error", storage.MemberInputs: "Inputs"}
	indexing = map[sqlstore.Indexes]string{sqlstore.OneIndex: "OneIndex", sqlstore.NoIndex: "NoIndex"}
)

func (f *file) fields(t *sqlstore.Table, zone string) {
	f.field("Dialect", "sqlstore."+dialects[t.Dialect])
	f.field("Schema", text(t.Schema))
	f.field("Name", text(t.Name))
	var tenant []string
	for _, name := range t.Tenant {
		tenant = append(tenant, text(name))
	}
	if tenant != nil {
		f.field("Tenant", "[]string{"+strings.Join(tenant, ", ")+"}")
	}
	f.field("OnlyTenant", text(string(t.OnlyTenant)))
	f.field("ID", text(t.ID))
	f.field("Tie", text(t.Tie))
	f.field("CreatedAt", text(t.CreatedAt))
	f.field("FinishedAt", text(t.FinishedAt))
	if t.TimeUnit != 0 {
		f.field("TimeUnit", f.use("time", units[t.TimeUnit]))
	}
	f.field("TimeLayout", text(t.TimeLayout))
	f.field("Zone", zone)
	f.field("Workflow", text(t.Workflow))
	f.field("Status", text(t.Status))
	f.field("Statuses", f.statuses())
	var rules []string
	for _, r := range t.StatusRules {
		rules = append(rules, fmt.Sprintf("{Stored: %q, If: %s, Status: %s}", r.Stored, text(r.If), status(r.Status)))
	}
	f.field("StatusRules", block("[]sqlstore.StatusRule", rules))
	f.field("OtherStatus", status(t.OtherStatus))
	f.unfinished()
	f.field("Members", entries("sqlstore.Members", t.Members, func(m storage.Members) string { return f.use(library+"storage", "Member"+members[m]) }))
	f.field("Labels", entries("sqlstore.Labels", t.Labels, label))
	f.field("Where", text(t.Where))
	f.field("Indexes", "sqlstore."+indexing[t.Indexes])
}

// statuses returns that field's value. The words that no row has come last, several to a line.
func (f *file) statuses() string {
	seen := maps.Clone(f.Table.Statuses)
	unseen := map[filter.Status][]string{}
	for _, word := range slices.Sorted(slices.Values(f.Unseen)) {
		s := seen[word]
		unseen[s] = append(unseen[s], text(word)+": "+status(s))
		delete(seen, word)
	}
	var lines []string
	for s := range filter.AllStatuses.All() {
		for some := range slices.Chunk(unseen[s], 4) {
			lines = append(lines, strings.Join(some, ", "))
		}
	}
	if lines != nil {
		lines[0] = "\n// No row that was read has these usual words. Keep those that your host writes.\n" + lines[0]
	}
	return block("map[string]filter.Status", append(pairs(seen, status), lines...))
}

// unfinished writes that field, as a comment unless it is certain.
func (f *file) unfinished() {
	index := f.UnfinishedIndex
	if index.Predicate == "" {
		return
	}
	f.printf("\n")
	if f.Table.Unfinished != "" {
		f.comment(fmt.Sprintf("This lets the index %s find the unfinished runs. It holds for every status that the table allows and "+
			"that is listed as unfinished; check it again when you change either.", index.Name))
		f.printf("Unfinished: %s,\n\n", text(index.Predicate))
		return
	}
	f.comment(fmt.Sprintf("The next line would let the index %s find the unfinished runs. The rows that were read agree with it, but "+
		"filters would miss an unfinished run that does not, such as one whose status is NULL or not in Statuses. Use it if there can be none.", index.Name))
	f.printf("// Unfinished: %s,\n\n", text(index.Predicate))
}

// field writes a field's doubts, and then the field unless its value is empty.
func (f *file) field(name, value string) {
	commented := false
	for _, doubt := range f.Doubts {
		if doubt.Field == name {
			if !commented {
				f.printf("\n")
			}
			f.comment(doubt.Text)
			commented = true
		}
	}
	if value != "" {
		f.printf("%s: %s,\n", name, value)
	}
	if commented {
		f.printf("\n")
	}
}

// use returns a name of a package, which it imports.
func (f *file) use(path, name string) string {
	f.imports[path] = true
	return path[strings.LastIndex(path, "/")+1:] + "." + name
}

// zone returns the expression for a zone, after writing any statements that it needs.
func (f *file) zone(zone *time.Location) string {
	switch {
	case zone == nil:
		return ""
	case zone == time.UTC:
		return f.use("time", "UTC")
	case strings.ContainsAny(zone.String()[:1], "+-"):
		_, offset := time.Time{}.In(zone).Zone()
		return fmt.Sprintf("%s(%q, %d)", f.use("time", "FixedZone"), zone, offset)
	}
	f.printf("zone, err := %s(%q)\nif err != nil {\npanic(err)\n}\n", f.use("time", "LoadLocation"), zone)
	return "zone"
}

func (f *file) index(reason string, statements []string) {
	f.printf("//\n")
	f.comment(reason)
	f.printf("//\n")
	for _, statement := range statements {
		f.printf("//\t%s;\n", inert(statement))
	}
}

func (f *file) comment(text string) {
	line := "//"
	for word := range strings.FieldsSeq(inert(text)) {
		if len(line)+len(word) > 88 {
			f.printf("%s\n", line)
			line = "//"
		}
		line += " " + word
	}
	f.printf("%s\n", line)
}

// inert returns a database's text as one line that Go allows in a comment.
func inert(s string) string { return strings.ReplaceAll(terminal.Line(s), "\ufeff", `\ufeff`) }

// text returns the literal of s, or nothing if it is empty.
func text(s string) string {
	switch {
	case s == "":
		return ""
	case strings.Contains(s, `"`) && strconv.CanBackquote(s) && inert(s) == s:
		return "`" + s + "`"
	}
	return strconv.Quote(s)
}

func status(s filter.Status) string {
	name := "filter."
	for word := range strings.SplitSeq(string(s), "-") {
		name += strings.ToUpper(word[:1]) + word[1:]
	}
	return name
}

func label(l sqlstore.Label) string {
	var fields []string
	for _, field := range [][2]string{{"Column", l.Column}, {"Array", l.Array}, {"From", l.From}, {"Where", l.Where}} {
		if field[1] != "" {
			fields = append(fields, field[0]+": "+text(field[1]))
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func entries[M ~map[string]V, V any](typ string, m M, value func(V) string) string {
	return block(typ, pairs(m, value))
}

func pairs[M ~map[string]V, V any](m M, value func(V) string) (lines []string) {
	for _, key := range slices.Sorted(maps.Keys(m)) {
		lines = append(lines, cmp.Or(text(key), `""`)+": "+value(m[key]))
	}
	return lines
}

// block returns a composite literal, or nothing if it has no elements.
func block(typ string, elements []string) string {
	if elements == nil {
		return ""
	}
	return typ + "{\n" + strings.Join(elements, ",\n") + ",\n}"
}
