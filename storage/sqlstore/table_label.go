package sqlstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// Labels is the type of Table.Labels, by name.
//
// The derived names of package filter fill in the members that they come from:
// tag the tags, parent the parent's id, subject the id of the owner's subject,
// workspace the owner's workspace, and error the error's code.
type Labels map[string]Label

// A Label says where a table keeps the values of one label, in one of four ways:
//
//	{Column: "branch"}
//	{Array: "tags"}
//	{JSON: "meta", Key: "team"}
//	{Column: "value", From: "run_tags", Where: "run_id = jobs.id AND name = 'env'"}
//
// NULL and the empty text are no value, nor is a text of more than 256 characters.
type Label struct {
	// Column is a column or an expression with one value.
	Column string

	// Array is a column or an expression: an array of PostgreSQL, or a JSON array.
	Array string

	// JSON is a column or an expression with an object. Under Key that has a text,
	// a number or a boolean, or an array of those.
	JSON, Key string

	// From and Where make the values those of SELECT Column FROM From WHERE Where.
	// Where names the run's columns with its table, as in jobs.id.
	From, Where string
}

func (l Label) validate(name string) error {
	_, derived := record.Derived[name]
	switch given := slices.DeleteFunc([]string{l.Column, l.Array, l.JSON}, func(s string) bool { return s == "" }); {
	case len(given) != 1:
		return fmt.Errorf("%q needs one of Column, Array and JSON", name)
	case (l.JSON == "") != (l.Key == ""):
		return fmt.Errorf("%q: JSON and Key go together", name)
	case strings.ContainsFunc(l.Key, func(r rune) bool { return r == '"' || r == '\\' || unicode.IsControl(r) }):
		return fmt.Errorf("%q: Key cannot hold a quote, a backslash or a control character", name)
	case (l.From == "") != (l.Where == "") || l.From != "" && l.Column == "":
		return fmt.Errorf("%q: From and Where go together, and with Column", name)
	case derived && name != filter.LabelTag && (l.Column == "" || l.From != ""):
		return fmt.Errorf("%q has one value, so it takes only Column", name)
	}
	return nil
}

// A label is a Label as it fits the catalogue.
type label struct {
	name     string
	member   storage.Members // that shows it, if that is optional
	selected string          // one value, or else JSON
	stored   *column         // of the run, for one value
	value    *column         // of the run or of one row of from; nil if SQL cannot get at it
	code     *column         // if set, value is this or, where only a message is stored, failedCode

	from, where string  // the rows of several values
	source      *column // the array or the object, if there is one
	key         string
	side        *side
}

func (l *label) several() bool { return l.from != "" || l.source != nil }

// label returns that of a name, or nil.
func (m *mapping) label(name string) *label {
	if i := slices.IndexFunc(m.labels, func(l *label) bool { return l.name == name }); i >= 0 {
		return m.labels[i]
	}
	return nil
}

func (m *mapping) setLabels(ctx context.Context, in Querier) error {
	for _, name := range slices.Sorted(maps.Keys(m.Labels)) {
		given, field := m.Labels[name], fmt.Sprintf("Table.Labels: %q", name)
		l := &label{name: name, member: storage.Members(record.LabelMember(name)), key: given.Key}
		var err error
		switch {
		case given.From != "":
			err = m.setSide(ctx, in, l, field, given)
		case given.Column != "":
			l.value, err = m.describe(ctx, in, field, given.Column)
			l.stored = l.value
		default:
			l.source, err = m.describe(ctx, in, field, cmp.Or(given.Array, given.JSON))
		}
		if err != nil {
			return err
		}
		m.selectLabel(l)
		m.labels = append(m.labels, l)
	}
	return nil
}

func (m *mapping) selectLabel(l *label) {
	if l.source != nil {
		from, text, ok := m.dialect.Elements(&l.source.Column, l.key)
		if !ok {
			l.selected = l.source.Text()
			return
		}
		l.from, l.value = from, m.textColumn(text)
	} else if !m.dialect.Keyed(&l.value.Column) {
		l.value = m.textColumn(m.dialect.AsText(l.value.SQL))
	}
	if l.selected = l.value.Grouped(); l.several() {
		l.selected = m.dialect.Collect(m.dialect.AsText(l.value.SQL), l.rows())
	}
	// A row is read by its code alone, which saves a sixth of the statement; see readLabels.
	message := slices.IndexFunc(m.extras, m.isMessage)
	if l.name == filter.LabelError && message >= 0 {
		l.code, l.value = l.value, m.textColumn(m.dialect.AsText(fmt.Sprintf("(CASE WHEN %s > 0 THEN %s WHEN %s > 0 THEN '%s' END)",
			m.dialect.Length(&l.value.Column), m.dialect.AsText(l.value.SQL), m.dialect.Length(&m.extras[message].column.Column), failedCode)))
	}
}

func (m *mapping) isMessage(x extra) bool {
	return x.members == storage.MemberError && m.Columns[x.key] == nil
}

// rows returns what follows FROM for the rows of l's values.
func (l *label) rows() string {
	from := l.from
	if l.side != nil && l.side.table != nil {
		from = l.side.table.From(l.side.byRun())
	}
	return from + " WHERE " + orAlways(l.where)
}

// some returns the condition that one of those rows meets cond.
func (l *label) some(cond sqltext.Cond) sqltext.Cond {
	if l.side != nil {
		return sqltext.Wrap("EXISTS (SELECT 1 FROM "+l.rows()+" AND ", cond, ")")
	}
	// MySQL would make a join of EXISTS, and then take one row's elements for another's.
	return sqltext.Wrap("(SELECT 1 FROM "+l.rows()+" AND ", cond, " LIMIT 1) IS NOT NULL")
}

// A side is what is known of the table that a label's values are in.
type side struct {
	table *catalog.Table // nil if Label.From is more than a name
	own   *column        // of the runs, to which other is equal; nil if there is no such pair
	other string

	fixed  []string // the terms of Label.Where that do not name the run
	normal string   // the same, for sqltext.Mentions
}

// byRun returns the widest index that begins with the run, or "". Without
// statistics, SQLite would as soon take one that begins with the label's name, and
// read all the runs' values for each run.
func (sd *side) byRun() (name string) {
	run, widest := sd.table.Column(sqltext.Name(sd.other)), 0
	for _, x := range sd.table.Indexes {
		if run != nil && x.Usable && x.Predicate == "" && len(x.Columns) > widest && run.Is(x.Columns[0]) {
			name, widest = x.Name, len(x.Columns)
		}
	}
	return name
}

var bareName = regexp.MustCompile(`^[\pL_][\pL\pN_$]*$`)

func (m *mapping) setSide(ctx context.Context, in Querier, l *label, field string, given Label) (err error) {
	l.side = new(side)
	var value string
	for _, part := range []struct {
		to   *string
		text string
	}{{&l.from, given.From}, {&l.where, given.Where}, {&value, given.Column}} {
		if *part.to, err = m.fragment(field, part.text); err != nil {
			return err
		}
	}
	if bareName.MatchString(l.from) {
		if l.side.table, err = catalog.Read(ctx, in, m.dialect, dialect.Table{Schema: m.Schema, Name: l.from}); err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
		l.from, l.value = l.side.table.From(""), l.side.table.Column(value)
	}
	if value = "(" + m.dialect.Expression(value) + ")"; l.value == nil {
		l.value = &column{Column: m.dialect.Described(value, typeName(ctx, in, value, l.from)), Dialect: m.dialect}
	}
	terms := m.table.Terms(l.where)
	for _, term := range terms {
		if own, other, ok := term.Joins(m.table.Source()); ok && (l.side.own == nil || strings.EqualFold(own, m.id.Name)) {
			l.side.own, l.side.other = m.table.Column(own), other
		} else if !term.Refers(m.table.Source()) {
			l.side.fixed = append(l.side.fixed, term.SQL)
		}
	}
	l.side.normal = m.table.Normal(strings.Join(l.side.fixed, " AND "))
	if len(l.side.fixed) == len(terms) && m.Join == "" {
		return fmt.Errorf("%s: its Where must say whose run a row is, as in run_id = %s.%s", field, m.table.Source(), m.id.Name)
	}
	return nil
}

// valuesOf appends the values of l, as a list shows them, that are in what was
// selected for it. It also says whether one had to be left out.
func (r *reading) valuesOf(dst []string, l *label, v *Value) (values []string, err error) {
	add := func(stored string) {
		switch {
		case stored == "":
		case len(stored) > maxLabelValue && utf8.RuneCountInString(stored) > maxLabelValue:
			err = errors.New("a value has more than 256 characters")
		default:
			dst = append(dst, r.shown(l, stored))
		}
	}
	switch {
	case v.src == nil:
	case !l.several():
		add(v.Text())
	default:
		for _, element := range elementsOf(v.Bytes(), l) {
			add(element)
		}
	}
	if len(dst) == 0 && l.name == filter.LabelSubject {
		dst = append(dst, storage.LegacySubject().ID)
	}
	return dst, err
}

const maxLabelValue = 256

// elementsOf returns the texts of the scalars in a JSON array, or under l's key
// if SQL has not looked that up.
func elementsOf(data []byte, l *label) (texts []string) {
	if l.value == nil && l.key != "" {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(data, &object) // anything else has no values
		data = object[l.key]
	}
	data, err := jsonscan.Compact(nil, data, storage.MaxRunDepth)
	if err != nil || len(data) == 0 {
		return nil
	} else if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	for element := range jsonscan.Elements(data) {
		switch element[0] {
		case '"':
			texts = append(texts, string(jsonscan.Unquote(element)))
		case '{', '[', 'n':
		default:
			texts = append(texts, string(element))
		}
	}
	return texts
}

// shown returns a stored value of l as a list shows it.
func (r *reading) shown(l *label, stored string) string {
	switch l.name {
	case filter.LabelParent:
		opaque, _ := r.idOf(stored)
		return string(r.tenant) + "/" + opaque
	case filter.LabelSubject:
		return codec.Subject().Encode(stored)
	case filter.LabelWorkspace:
		return codec.Tenant().Encode(stored)
	}
	return strings.ReplaceAll(strings.ToValidUTF8(stored, "\uFFFD"), "\x00", "\uFFFD")
}

// storedAs undoes shown. It reports false if the value is a digest, which hides what it stands for.
func (r *reading) storedAs(l *label, shown string) (stored []string, whole bool) {
	c, name := codec.Verbatim(), shown
	switch l.name {
	case filter.LabelParent:
		c, name = r.codecs.ID, strings.TrimPrefix(shown, string(r.tenant)+"/")
	case filter.LabelSubject:
		c = codec.Subject()
	case filter.LabelWorkspace:
		c = codec.Tenant()
	}
	stored, digest := decode(c, name)
	return slices.DeleteFunc(stored, func(s string) bool { return r.shown(l, s) != shown }), digest == nil || l.name != filter.LabelParent
}

// readLabels puts the labels in the run. They overrule what a function of
// Table.Columns has put there, since a filter would not see that.
func (w *row) readLabels() {
	clear(w.own)
	for i, l := range w.labelled {
		values, err := w.valuesOf(w.values[i][:0], l, &w.tags[i])
		if l.code != nil && len(values) == 0 && err == nil && w.run.Error != nil {
			if message := &w.others[slices.IndexFunc(w.loaded, w.isMessage)]; message.src != nil && !message.is("") {
				values = append(values, failedCode)
			}
		}
		if w.values[i] = values; err != nil {
			w.report(CauseColumn, fmt.Errorf("label %s: %w", l.name, err))
		}
		if l.name == filter.LabelSubject && (w.tags[i].src == nil || w.tags[i].is("") || err != nil) {
			w.run.Owner.Subject = storage.Subject{} // all of it is the legacy one
		}
		if l.member != storage.MemberLabels {
			w.derive(l.name, values)
			continue
		} else if w.own == nil {
			w.own = filter.Labels{}
		}
		if len(w.own) == 0 {
			maps.Copy(w.own, w.run.Labels)
		}
		w.own[l.name], w.run.Labels = values, w.own
	}
}

// derive sets the member that a derived label comes from.
func (w *row) derive(name string, values []string) {
	r, value := &w.run, ""
	if len(values) > 0 {
		value = values[0]
	}
	switch name {
	case filter.LabelTag:
		if r.Tags = nil; len(values) > 0 {
			r.Tags = values
		}
	case filter.LabelParent:
		if r.ParentRunID = (tenant.RunID{}); value != "" {
			r.ParentRunID = tenant.RunID{Tenant: w.tenant, Opaque: value[len(w.tenant)+1:]}
		}
	case filter.LabelWorkspace:
		r.Owner.Workspace = value
	case filter.LabelSubject:
		if s := &r.Owner.Subject; s.Issuer == "" {
			*s = storage.LegacySubject()
		}
		r.Owner.Subject.ID = value
	case filter.LabelError:
		switch {
		case value == "" && r.Error != nil:
			r.Error, r.Omitted = nil, r.Omitted|storage.MemberError
			w.report(CauseColumn, errors.New("label error: it has no value, but a function of Table.Columns gives the run an error"))
		case r.Error != nil:
			r.Error.Code = value
		case value != "":
			r.Error = &storage.RunError{Code: value, Message: value}
		}
	}
}
