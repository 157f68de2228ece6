package filter

import (
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/ident"
)

// An Op is how a [Test] compares a field with its value.
type Op uint8

// The operators, and how the language writes each.
const (
	Equal          Op = iota // field:a
	Prefix                   // field:a*
	Suffix                   // field:*a
	Contains                 // field:*a*, and the only one for FieldText
	Present                  // field:*, which takes no value
	Less                     // field:<a
	LessOrEqual              // field:<=a
	Greater                  // field:>a
	GreaterOrEqual           // field:>=a
)

// marks holds what stands before and after the value, for each operator.
var marks = [...]struct{ before, after string }{
	Equal: {}, Prefix: {after: "*"}, Suffix: {before: "*"}, Contains: {before: "*", after: "*"}, Present: {before: "*"},
	Less: {before: "<"}, LessOrEqual: {before: "<="}, Greater: {before: ">"}, GreaterOrEqual: {before: ">="},
}

func (op Op) orders() bool      { return op >= Less }
func (op Op) matchesPart() bool { return op == Prefix || op == Suffix || op == Contains }

// admits reports whether op holds for a field that is below (-1), at (0) or above (+1) the test's value.
func (op Op) admits(order int) bool {
	switch {
	case order < 0:
		return op == Less || op == LessOrEqual
	case order > 0:
		return op == Greater || op == GreaterOrEqual
	}
	return op == Equal || op == LessOrEqual || op == GreaterOrEqual
}

// A Test is a leaf of an [Expr]. It holds if one of the field's values meets it,
// and so never for a run that lacks the field.
type Test struct {
	Field Field
	Op    Op
	Value string // as in the language, without quotes
}

// Is selects the runs whose field is one of some values.
func Is(field Field, value string, others ...string) Expr {
	anyOf := Or{Test{Field: field, Value: value}}
	for _, other := range others {
		anyOf = append(anyOf, Test{Field: field, Value: other})
	}
	if len(anyOf) == 1 {
		return anyOf[0]
	}
	return anyOf
}

// Has selects the runs that have any value of a field.
func Has(field Field) Test { return Test{Field: field, Op: Present} }

// Word selects the runs that contain text, as a [Text] does.
func Word(text string) Test { return Test{Field: FieldText, Op: Contains, Value: text} }

// Compare selects the runs whose field compares so with a time, a duration or a number.
func Compare[T time.Time | time.Duration | int | int64 | float64](field Field, op Op, value T) Test {
	t := Test{Field: field, Op: op}
	switch value := any(value).(type) {
	case time.Time:
		t.Value = formatTime(value)
	case time.Duration:
		t.Value = formatDuration(value)
	default:
		t.Value = fmt.Sprint(value)
	}
	return t
}

// Time returns the value of a test on a field of [TypeTime]. It is exact once the
// test has been through [Resolve], as all that a store gets have.
func (t Test) Time() time.Time {
	first, _, _ := parseMoment(t.Value, time.Now, time.UTC) // Validate reports the error
	return first
}

// Duration returns the value of a test on a field of [TypeDuration].
func (t Test) Duration() time.Duration {
	d, _ := parseDuration(t.Value) // Validate reports the error
	return d
}

// Fields implements [Term].
func (Test) Fields() Fields { return ByExpr }

// Match implements [Term]. A time that has not been through [Resolve] is read in UTC, and from now.
func (t Test) Match(run *Facts) bool {
	row, key := t.Field.row()
	return table[row].meets(run, key, t)
}

// Validate implements [Term].
func (t Test) Validate() error {
	err := t.Field.validate()
	if err == nil {
		err = t.validateValue()
	}
	if err != nil {
		return fmt.Errorf("filter has the test %s: expected %w", ident.Quote(t.String()), err)
	}
	return nil
}

// validateValue returns what was expected in place of the operator and the value, if those do not suit the field.
func (t Test) validateValue() error {
	info, _ := t.Field.Info()
	switch {
	case int(t.Op) >= len(marks):
		return errors.New("one of the operators of package filter")
	case !isText(t.Value):
		return errText
	case t.Field == FieldText:
		if t.Op != Contains || strings.TrimSpace(t.Value) == "" || Text(t.Value).Validate() != nil {
			return errors.New("1 to 256 characters to search for")
		}
		return nil
	case t.Op == Present && t.Value != "":
		return errors.New("no value")
	case t.Op == Present:
		return nil
	case t.Op.matchesPart() && t.Value == "":
		return errors.New("some text beside the *")
	}
	return info.Type.validate(t.Op, t.Value)
}

func (typ Type) validate(op Op, value string) error {
	switch {
	case op.matchesPart() && (typ == TypeTime || typ == TypeDuration):
		return errors.New("a value without *, or * alone")
	case typ == TypeTime && op == Equal && strings.HasPrefix(value, "-"):
		return errors.New("> or < before a time ago, as in >" + value)
	case typ == TypeTime:
		_, _, err := parseMoment(value, time.Now, time.UTC)
		return err
	case typ == TypeDuration:
		_, err := parseDuration(value)
		return err
	case typ == TypeStatus && !op.matchesPart():
		if op != Equal || !AllStatuses.Has(Status(strings.ToLower(value))) {
			return fmt.Errorf("one of %s", AllStatuses)
		}
	case op.orders():
		if _, ok := parseDecimal(value); !ok {
			return errors.New("a decimal number, such as 3 or -0.5")
		}
	}
	return nil
}

var errText = errors.New("UTF-8 without NUL")

func isText(s string) bool { return utf8.ValidString(s) && !strings.Contains(s, "\x00") }

func (t Test) normalize() Term { return t.normal() }

func (t Test) normal() Expr {
	info, key := t.Field.Info()
	switch {
	case info.Name == FieldLabel:
		t.Field = LabelField(key)
	case info.Name == FieldText:
		t.Value = strings.TrimSpace(t.Value)
	case info.Type == TypeStatus:
		t.Value = strings.ToLower(t.Value)
	case t.Op == Present:
	case info.Type == TypeDuration:
		t.Value = formatDuration(t.Duration())
	case info.Type == TypeTime:
		t.Value = normalMoment(t.Value)
	}
	return t
}
