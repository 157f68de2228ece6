package browse_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// This file makes random filters in the language, each with a naive evaluator that shares no
// code with package filter.

var (
	workflowNames = []string{"build", "Build", "deploy", "Weekly sales/EU", "100%_é"}
	priorities    = []string{"-2", "0", "3", "10"} // a table has these in a column of integers
	numerals      = []string{"3", "3.0", "03", "1e1", "-2", "1.5", "9007199254740993", "9007199254740992", "3x"}
	fragments     = []string{"%", "_", `\`, "ai", "M", "ка", "本", "0", "1", " ", "uil", "a-", "*"}
	jsonValues    = []any{3, 10, -2, 1.5, 9007199254740993, true, false, nil, "3", "true", "", map[string]any{"x": "main"}}
)

// A failure is an error's message and its cause.
type failure struct{ message, cause string }

var failures = []failure{
	{"no main.", "no main."},
	{"no ёлка.", "no ёлка."},
	{"no 100%.", "no #%."},
	{"no 7%.", "no #%."},
	{"no \x1b[1mma\x1b[0min.\n\tat step 3", "no main."},
	{`{"error":{"message":"no \u0451лка."}}`, "no ёлка."},
	{"no Main.", "no Main."},
	{"404", "#"},
}

// A sample is a run, and what the evaluator needs beside it.
type sample struct {
	storage.Run
	storedID, cause  string
	inputs, metadata map[string]any
}

// An exprWorld is a world whose runs have something in every field.
type exprWorld struct {
	*world
	samples []sample
}

func newExprWorld(t *testing.T, s subject, seed uint64, size int) *exprWorld {
	w := &exprWorld{world: &world{T: t, subject: s, random: rand.New(rand.NewPCG(seed, 28)), tenant: tenant.ID(fmt.Sprint("x", seed))}}
	for i := range size {
		w.samples = append(w.samples, w.newSample(i))
		w.runs = append(w.runs, w.samples[i].Run)
	}
	require.NoError(t, s.put(t.Context(), w.runs...))
	return w
}

func (w *exprWorld) newSample(i int) sample {
	s := sample{Run: w.newRun()}
	s.storedID = s.ID.Opaque
	if w.oneIn(3) {
		s.storedID = fmt.Sprint(w.tenant, pick(w.world, []string{"-", ":"}), i)
		s.ID.Opaque = codec.ID().Encode(s.storedID)
	}
	name := pick(w.world, workflowNames)
	s.WorkflowID = codec.Workflow().Encode(name)
	if s.WorkflowID != name {
		s.WorkflowName = name
	}
	s.Status = pick(w.world, []filter.Status{filter.Running, filter.WaitingInput, filter.Completed, filter.Completed, filter.Failed, filter.Cancelled})
	s.CompletedAt = time.Time{}
	if s.Status.Finished() && !w.oneIn(8) {
		s.CompletedAt = w.someTime().Add(8 * w.tick) // which may be before the start
	}
	if !w.oneIn(3) {
		s.StartedAt = w.someTime()
	}
	if s.Error != nil {
		f := pick(w.world, failures)
		s.Error.Message, s.cause = f.message, f.cause
	}
	labels := filter.Labels{
		"branch": s.Labels["branch"], "priority": some(w.world, 1, priorities),
		"team": some(w.world, 2, slices.Concat(texts, numerals)), "env": some(w.world, 2, slices.Concat(texts, numerals)),
	}
	s.Labels = filter.Labels{}
	for name, values := range labels {
		if values != nil {
			s.Labels[name] = slices.Compact(slices.Sorted(slices.Values(values)))
		}
	}
	s.inputs, s.Inputs = w.someObject()
	s.metadata, s.Metadata = w.someObject()
	return s
}

func (w *exprWorld) someObject() (map[string]any, json.RawMessage) {
	if w.oneIn(5) {
		return nil, nil
	}
	scalar := func() any { return []any{pick(w.world, jsonValues), pick(w.world, texts)}[w.random.IntN(2)] }
	value := func() any { return []any{scalar(), scalar(), []any{scalar(), scalar()}}[w.random.IntN(3)] }
	object := map[string]any{"a": value(), pick(w.world, []string{"ключ", "A"}): value(), "o": map[string]any{"x": value()}}
	encoded, err := json.Marshal(object)
	require.NoError(w, err)
	return object, encoded
}

// A clause is part of a filter.
type clause struct {
	text  string
	holds func(*sample) bool
	loose bool // it needs parentheses beside another
}

func (c clause) tight() string {
	if c.loose {
		return "(" + c.text + ")"
	}
	return c.text
}

// someFilter has at most 27 values and 7 levels.
func (w *exprWorld) someFilter() clause { return w.someGroup(2, !w.oneIn(4)) }

func (w *exprWorld) someGroup(depth int, all bool) clause {
	var parts []clause
	var spelled []string
	for range 1 + w.random.IntN(3) {
		part := w.someTest()
		if depth > 1 && w.oneIn(3) {
			part = w.someGroup(depth-1, w.oneIn(2))
		}
		if inner := part; w.oneIn(3) {
			part = clause{text: pick(w.world, []string{"-", "NOT "}) + inner.tight(), holds: func(s *sample) bool { return !inner.holds(s) }}
		}
		parts, spelled = append(parts, part), append(spelled, part.tight())
	}
	between := " OR "
	if all {
		between = pick(w.world, []string{" ", " AND "})
	}
	return clause{strings.Join(spelled, between), func(s *sample) bool {
		for _, part := range parts {
			if part.holds(s) != all {
				return !all
			}
		}
		return all
	}, true}
}

func (w *exprWorld) someTest() clause {
	label := func(name string) func(*sample) []any { return func(s *sample) []any { return anys(s.Labels[name]) } }
	other := pick(w.world, w.samples)
	switch w.random.IntN(14) {
	case 0:
		return w.statusTest()
	case 1:
		return w.textTest("workflow", append(slices.Clone(workflowNames), other.WorkflowID), func(s *sample) []any {
			return []any{s.WorkflowID, cmp.Or(s.WorkflowName, s.WorkflowID)}
		})
	case 2:
		ids := []string{other.storedID, other.ID.Opaque, pick(w.world, w.samples).storedID, "none"}
		return w.textTest("id", ids, func(s *sample) []any { return []any{s.ID.Opaque, s.storedID} })
	case 3:
		return w.textTest("message", []string{"no main.", "no 100%.", "no ёлка."}, func(s *sample) []any {
			if s.Error == nil {
				return nil
			}
			return []any{s.Error.Message}
		})
	case 4:
		return w.timeTest()
	case 5:
		return w.durationTest()
	case 6:
		return w.textTest("tag", texts, func(s *sample) []any { return anys(s.Tags) })
	case 7:
		return w.textTest("label.branch", texts, label("branch"))
	case 8:
		return w.textTest("priority", numerals, label("priority"))
	case 9:
		name := pick(w.world, []string{"team", "env"})
		return w.textTest(name, slices.Concat(texts, numerals), label(name))
	case 10, 11:
		return w.jsonTest()
	case 12:
		return w.textTest("cause", []string{"no main.", "no ёлка.", "no #%.", "#"}, func(s *sample) []any {
			if s.Error == nil {
				return nil
			}
			return []any{s.cause}
		})
	}
	return w.word()
}

func anys(values []string) (all []any) {
	for _, v := range values {
		all = append(all, v)
	}
	return all
}

var plainValue = regexp.MustCompile(`^[\pL\d%_\\.]+$`)

func (w *exprWorld) spell(value string) string {
	if plainValue.MatchString(value) && w.oneIn(2) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// someOrder returns a comparison, and whether it holds for a field that is below (-1), at or above its value.
func (w *exprWorld) someOrder(choices ...string) (op string, holds func(int) bool) {
	op = pick(w.world, append(choices, "<", "<=", ">", ">="))
	return op, func(order int) bool { return strings.Contains(cmp.Or(op, "="), []string{"<", "=", ">"}[order+1]) }
}

var decimal = regexp.MustCompile(`^-?\d+(\.\d+)?(e\d)?$`)

func number(text string) *big.Rat {
	if !decimal.MatchString(text) {
		return nil
	}
	n, _ := new(big.Rat).SetString(text)
	return n
}

// textTest tests a field whose values are texts, numbers or booleans.
func (w *exprWorld) textTest(field string, likely []string, values func(*sample) []any) clause {
	var operands []string
	var meets []func(value any, text string) bool
	add := func(operand string, m func(any, string) bool) {
		operands, meets = append(operands, operand), append(meets, m)
	}
	for range pick(w.world, []int{1, 1, 2, 3}) {
		whole, part := pick(w.world, likely), pick(w.world, append(fragments, cmp.Or(pick(w.world, likely), "e")))
		switch w.random.IntN(10) {
		case 0:
			add(w.spell(part)+"*", func(_ any, text string) bool { return strings.HasPrefix(text, part) })
		case 1:
			add("*"+w.spell(part), func(_ any, text string) bool { return strings.HasSuffix(text, part) })
		case 2:
			add("*"+w.spell(part)+"*", func(_ any, text string) bool { return strings.Contains(text, part) })
		case 3:
			add("*", func(any, string) bool { return true })
		case 4:
			op, holds := w.someOrder()
			bound := pick(w.world, numerals[:len(numerals)-1])
			add(op+bound, func(_ any, text string) bool { return number(text) != nil && holds(number(text).Cmp(number(bound))) })
		default:
			add(w.spell(whole), func(value any, text string) bool {
				_, isText := value.(string)
				return text == whole || !isText && number(text) != nil && number(whole) != nil && number(text).Cmp(number(whole)) == 0
			})
		}
	}
	return clause{text: field + ":" + strings.Join(operands, ","), holds: func(s *sample) bool {
		for _, value := range values(s) {
			if slices.ContainsFunc(meets, func(m func(any, string) bool) bool { return m(value, fmt.Sprint(value)) }) {
				return true
			}
		}
		return false
	}}
}

func (w *exprWorld) jsonTest() clause {
	member, path := pick(w.world, []string{"inputs", "metadata"}), pick(w.world, []string{"a", "a", "A", "ключ", "o.x", "a.x", "o"})
	return w.textTest(member+"."+path, slices.Concat(texts, numerals, []string{"true", "", "null"}), func(s *sample) []any {
		var value any = map[string]map[string]any{"inputs": s.inputs, "metadata": s.metadata}[member]
		for key := range strings.SplitSeq(path, ".") {
			object, _ := value.(map[string]any)
			value = object[key]
		}
		values, isArray := value.([]any)
		if !isArray {
			values = []any{value}
		}
		return slices.DeleteFunc(slices.Clone(values), func(v any) bool {
			_, isObject := v.(map[string]any)
			return v == nil || isObject
		})
	})
}

func (w *exprWorld) statusTest() clause {
	operands := append(some(w.world, 2, []string{"running", "FAILED", "cancelled", "paused"}), pick(w.world, []string{"Completed", "waiting-*", "*ed"}))
	pattern := regexp.MustCompile("(?i)^(" + strings.ReplaceAll(strings.Join(operands, "|"), "*", ".*") + ")$")
	return clause{text: "status:" + strings.Join(operands, ","), holds: func(s *sample) bool { return pattern.MatchString(string(s.Status)) }}
}

func (w *exprWorld) timeTest() clause {
	field := w.random.IntN(3)
	op, holds := w.someOrder("")
	// A bound lies on a time or between two.
	bound, unit := epoch.Add(time.Duration(w.random.IntN(40))*w.tick/2), time.Nanosecond
	operand := op + bound.In(time.FixedZone("", 1800*(w.random.IntN(40)-20))).Format(time.RFC3339Nano)
	switch w.random.IntN(6) {
	case 0:
		bound, unit = epoch.AddDate(0, 0, w.random.IntN(3)-1), 24*time.Hour
		operand = op + bound.Format(time.DateOnly)
	case 1:
		operand, holds = "*", func(int) bool { return true }
	}
	return clause{text: []string{"created:", "started:", "finished:"}[field] + operand, holds: func(s *sample) bool {
		at := []time.Time{s.CreatedAt, s.StartedAt, s.CompletedAt}[field]
		return !at.IsZero() && holds(at.Truncate(unit).Compare(bound))
	}}
}

func durationOf(r *storage.Run) (d time.Duration, ok bool) {
	from := r.StartedAt
	if from.IsZero() && r.Status != filter.Cancelled {
		from = r.CreatedAt
	}
	d = r.CompletedAt.Sub(from)
	return d, !from.IsZero() && !r.CompletedAt.IsZero() && d >= 0
}

func (w *exprWorld) durationTest() clause {
	op, holds := w.someOrder("")
	bound := time.Duration(w.random.IntN(30)) * w.tick / 2
	operand := op + bound.String()
	if w.oneIn(6) {
		operand, holds = "*", func(int) bool { return true }
	}
	return clause{text: "duration:" + operand, holds: func(s *sample) bool {
		d, ok := durationOf(&s.Run)
		return ok && holds(cmp.Compare(d, bound))
	}}
}

func (w *exprWorld) word() clause {
	word := pick(w.world, slices.Concat(texts, []string{"%", "_", `\`, "UIL", "no m", "sales/eu"}))
	return clause{text: w.spell(word), holds: func(s *sample) bool {
		parts := slices.Concat([]string{s.ID.Opaque, s.WorkflowID, s.WorkflowName}, s.Tags)
		for _, values := range s.Labels {
			parts = append(parts, values...)
		}
		if s.Error != nil {
			parts = append(parts, s.Error.Code, s.Error.Message)
		}
		return strings.Contains(strings.ToLower(strings.Join(parts, "\n")), strings.ToLower(strings.TrimSpace(word)))
	}}
}
