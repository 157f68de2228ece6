package token

import (
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
)

// A tag never changes, and a new one takes the next number.
const (
	tagEnd = iota
	tagByFinish
	tagSkip
	tagHidden
	tagHint
	tagWorkflowID
	tagWorkflowName
	tagLabel // the name; the three that follow belong to the last of these
	tagLabelValue
	tagLabelAny
	tagLabelNone
	tagText
	tagID
	tagFinished
	tagExpr // in the filter language
	tagNow
	tagRank
)

// MaxFilter is the most bytes that the tagged terms of a filter may take.
const MaxFilter = 1280

// Fits reports whether a cursor has room for terms.
func Fits(terms filter.Terms) bool {
	return terms.Fields()&^inHead == 0 || len(appendTerms(nil, terms)) <= MaxFilter
}

const inHead = filter.ByWorkflow | filter.ByStatus | filter.ByCreated

func appendTerms(b []byte, terms filter.Terms) []byte {
	for _, t := range terms {
		if t.Fields()&inHead != 0 {
			continue
		}
		switch t := t.(type) {
		case filter.Workflows:
			b = appendTagged(appendTagged(b, tagWorkflowID, t.IDs...), tagWorkflowName, t.Names...)
		case filter.Label:
			b = appendTagged(appendTagged(b, tagLabel, t.Name), tagLabelValue, t.Values...)
			if t.Any {
				b = appendTagged(b, tagLabelAny, "")
			} else if t.None {
				b = appendTagged(b, tagLabelNone, "")
			}
		case filter.Text:
			b = appendTagged(b, tagText, string(t))
		case filter.ID:
			b = appendTagged(b, tagID, string(t))
		case filter.Finished:
			b = appendTagged(b, tagFinished, string(appendTimes(nil, t.Since, t.Until)))
		case filter.Expr:
			b = appendTagged(b, tagExpr, t.String())
		default:
			panic("token: a term has no tag") // leaving it out would widen the walk
		}
	}
	return b
}

func (s *State) parseTagged(tag int64, value *reader) (known bool) {
	text := value.rest
	switch tag {
	case tagByFinish:
		s.Sort = paging.ByFinish
	case tagSkip:
		s.Skip = int(value.number(4))
	case tagHidden:
		s.Place.Hidden, s.Place.Shown = true, value.time()
	case tagHint:
		s.Place.Hint = text
	case tagWorkflowID:
		editLast(&s.Terms, func(w *filter.Workflows) { w.IDs = append(w.IDs, text) })
	case tagWorkflowName:
		editLast(&s.Terms, func(w *filter.Workflows) { w.Names = append(w.Names, text) })
	case tagLabel:
		s.Terms = append(s.Terms, filter.Label{Name: text})
	case tagLabelValue:
		editLast(&s.Terms, func(l *filter.Label) { l.Values = append(l.Values, text) })
	case tagLabelAny, tagLabelNone:
		editLast(&s.Terms, func(l *filter.Label) { l.Any, l.None = tag == tagLabelAny, tag == tagLabelNone })
	case tagText:
		s.Terms = append(s.Terms, filter.Text(text))
	case tagID:
		s.Terms = append(s.Terms, filter.ID(text))
	case tagFinished:
		s.Terms = append(s.Terms, filter.Finished{Since: value.time(), Until: value.time()})
	case tagExpr:
		expr, err := filter.Parse(text)
		if err != nil {
			return false
		}
		s.Terms = append(s.Terms, expr)
	case tagNow:
		s.Now = value.time()
	case tagRank:
		s.Rank = &Rank{Duration: time.Duration(value.number(8)), Since: value.time()}
	default:
		return false
	}
	return true
}

// editLast changes the last term if it is a T, or else a new one.
func editLast[T filter.Term](terms *filter.Terms, edit func(*T)) {
	var t T
	if n := len(*terms); n > 0 {
		if last, ok := (*terms)[n-1].(T); ok {
			t, *terms = last, (*terms)[:n-1]
		}
	}
	edit(&t)
	*terms = append(*terms, t)
}
