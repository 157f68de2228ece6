package runlist

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// single parses a parameter that can have only one value.
func single[T any](parse func(string) (T, error), set func(*query, T)) func(*query, []string) error {
	return func(q *query, values []string) error {
		if slices.ContainsFunc(values, func(v string) bool { return v != values[0] }) {
			return errors.New("is given twice with different values; give it once")
		}
		v, err := parse(values[0])
		if err == nil {
			set(q, v)
		}
		return err
	}
}

// edit changes the term that is like t, or else adds t changed.
func edit[T filter.Term](terms *filter.Terms, t T, change func(*T)) {
	i := slices.IndexFunc(*terms, func(other filter.Term) bool { return filter.Terms{other}.Like(t) != nil })
	if i < 0 {
		i, *terms = len(*terms), append(*terms, t)
	}
	t = (*terms)[i].(T)
	change(&t)
	(*terms)[i] = t
}

func ofType[T filter.Term](format func(T) []string) func(filter.Term) []string {
	return func(term filter.Term) []string {
		if t, ok := term.(T); ok {
			return format(t)
		}
		return nil
	}
}

// termParam is a parameter that sets all or part of the one term of type T.
func termParam[T filter.Term](name string, parse func(*T, []string) error, format func(T) []string) param {
	return param{name: name, in: inBrowse | inSummary, term: ofType(format), parse: func(q *query, values []string) (err error) {
		var zero T
		edit(&q.Terms, zero, func(t *T) { err = parse(t, values) })
		return err
	}}
}

// timeParam is a parameter that sets one bound of a range.
func timeParam[T filter.Term](name string, bound func(*T) *time.Time) param {
	return termParam(name, func(t *T, values []string) error {
		return single(filter.ParseTime, func(_ *query, at time.Time) { *bound(t) = at })(nil, values)
	}, func(t T) []string {
		if at := *bound(&t); !at.IsZero() {
			return []string{at.Format(time.RFC3339Nano)}
		}
		return nil
	})
}

func splitCommas(values []string) (parts []string) {
	for _, v := range values {
		for part := range strings.SplitSeq(v, ",") {
			parts = append(parts, strings.TrimSpace(part))
		}
	}
	return parts
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		if slices.Contains(choices, T(s)) {
			return T(s), nil
		}
		list := string(choices[0])
		for _, c := range choices[1 : len(choices)-1] {
			list += ", " + string(c)
		}
		return "", fmt.Errorf("%s is not %s or %s", ident.Quote(s), list, choices[len(choices)-1])
	}
}

func parseSort(s string) (Sort, error)     { return oneOf(ByCreation, ByFinish, ByDuration)(s) }
func parseOrder(s string) (Order, error)   { return oneOf(Newest, Oldest)(s) }
func parseBucket(s string) (Bucket, error) { return oneOf(Minute, Hour, Day)(s) }

func parseLimit(s string) (int, error) {
	// For digits beyond an int, Atoi gives the largest one, which is then clamped.
	if n, _ := strconv.Atoi(s); isDigits(s) && n >= 1 {
		return n, nil
	}
	return 0, fmt.Errorf("%s is not a whole number of 1 or more, in digits", ident.Quote(s))
}

var errSkip = fmt.Errorf("is not a whole number from 0 to %d; go further with the cursor", maxSkip)

func parseSkip(s string) (int, error) {
	if n, _ := strconv.Atoi(s); isDigits(s) && n <= maxSkip {
		return n, nil
	}
	return 0, errSkip
}

func formatNumber(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

var errCursor = errors.New("cursor is not valid; send one from an earlier page of this list, unchanged, or none to start again")

func parseCursor(s string) (string, error) {
	if s == "" {
		return "", errCursor
	}
	return s, nil
}

func parseWorkflow(s string) (string, error) { return s, filter.ValidateWorkflowID(s) }

func parseWorkflowIDs(w *filter.Workflows, values []string) error {
	w.IDs = splitCommas(values)
	return w.Validate()
}

func parseWorkflowNames(w *filter.Workflows, values []string) error {
	w.Names = slices.Clone(values)
	return w.Validate()
}

// parseStatuses reads statuses as people type them, in any letter case.
func parseStatuses(set *filter.StatusSet, values []string) error {
	for _, name := range splitCommas(values) {
		status, err := filter.ParseStatus(strings.ToLower(name))
		if err != nil {
			return err
		}
		*set |= filter.Statuses(status)
	}
	return nil
}

func formatStatuses(set filter.StatusSet) []string {
	switch {
	case set.Validate() != nil:
		return []string{"unknown"} // so that it is refused
	case set == 0:
		return nil
	}
	return []string{strings.ReplaceAll(set.String(), " ", "")}
}

func parseLabels(q *query, values []string) error {
	for _, v := range values {
		name, value, hasValue := strings.Cut(v, ":")
		name, none := strings.CutPrefix(name, "!")
		if len(q.Terms) > maxTerms {
			return errTooManyValues
		} else if none && hasValue {
			return fmt.Errorf("%s is not NAME:VALUE, NAME or !NAME", ident.Quote(v))
		}
		edit(&q.Terms, filter.Label{Name: name}, func(l *filter.Label) {
			switch {
			case none:
				l.None = true
			case hasValue:
				l.Values = append(l.Values, value)
			default:
				l.Any = true
			}
		})
	}
	return q.Terms.Validate()
}

func formatLabel(l filter.Label) (values []string) {
	for _, v := range l.Values {
		values = append(values, l.Name+":"+v)
	}
	if l.Any {
		values = append(values, l.Name)
	}
	if l.None {
		values = append(values, "!"+l.Name)
	}
	if values == nil {
		return []string{l.Name + ":"} // so that it is refused
	}
	return values
}

func parseText(s string) (filter.Text, error) {
	return filter.Text(strings.TrimSpace(s)), filter.Text(s).Validate()
}

func (q *query) addText(t filter.Text) {
	if t != "" {
		q.Terms = append(q.Terms, t)
	}
}

func formatText(term filter.Term) []string {
	if id, ok := term.(filter.ID); ok {
		return []string{string(id)}
	} else if t, _ := term.(filter.Text); strings.TrimSpace(string(t)) != "" {
		return []string{string(t)}
	}
	return nil
}

func (q *query) addExpr(expr filter.Expr) {
	q.Terms = append(q.Terms, filter.Terms{expr}.Normalize()...)
}

func formatExpr(expr filter.Expr) []string {
	if expr.Validate() != nil {
		return []string{"()"} // so that it is refused
	}
	if text := expr.String(); text != "" {
		return []string{text}
	}
	return nil
}

// droppable are the members that a request can drop.
const droppable = storage.Members(record.Droppable)

func parseFields(q *query, values []string) error {
	q.Drop = droppable
	for _, name := range splitCommas(values) {
		switch name {
		case "", "runId", "workflowId", "status", "owner", "eventLogSchemaVersion", "createdAt", "workflowName":
		default:
			member := storage.Members(record.Named(name))
			if member == 0 {
				return fmt.Errorf("%s is not one of the optional members: %s", ident.Quote(name), droppable)
			}
			q.Drop &^= member
		}
	}
	return nil
}

func formatFields(q *query) string {
	switch q.Drop & droppable {
	case 0:
		return ""
	case droppable:
		return "runId"
	}
	return strings.ReplaceAll((droppable &^ q.Drop).String(), " ", "")
}

func parseZone(s string) (*time.Location, error) {
	// "Local" is the server's own zone, which is no caller's business.
	zone, err := time.LoadLocation(s)
	if err != nil || s == "" || s == "Local" {
		return nil, fmt.Errorf("%s is not an IANA name that this host knows, such as Europe/Berlin", ident.Quote(s))
	}
	return zone, nil
}

func formatZone(q *query) string {
	if q.zone == nil {
		return ""
	}
	return q.zone.String()
}
