package filter

import (
	"cmp"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/storage/codec"
)

// The methods in this file report whether one value of a field meets a test.

func (t Test) onStatus(s Status) bool {
	t.Value = strings.ToLower(t.Value)
	return t.onText(string(s))
}

func (t Test) onID(id string) bool {
	if t.onText(id) || t.onText(names.StoredID(id)) {
		return true
	}
	mayBeDigest := strings.HasSuffix(id, "._") // which does not tell the long value that it stands for
	return mayBeDigest && t.Op == Equal && codec.ID().Encode(t.Value) == id
}

func (t Test) onText(text string) bool {
	switch t.Op {
	case Equal:
		return text == t.Value
	case Prefix:
		return strings.HasPrefix(text, t.Value)
	case Suffix:
		return strings.HasSuffix(text, t.Value)
	case Contains:
		return strings.Contains(text, t.Value)
	case Present:
		return true
	}
	return t.onNumber(text)
}

func (t Test) onNumber(text string) bool {
	value, isNumber := parseDecimal(text)
	bound, valid := parseDecimal(t.Value)
	return isNumber && valid && t.Op.admits(value.compare(bound))
}

func (t Test) onJSON(json []byte) bool {
	if len(json) == 0 || json[0] != '[' {
		return t.onScalar(json)
	}
	for element := range jsonscan.Elements(json) {
		if t.onScalar(element) {
			return true
		}
	}
	return false
}

func (t Test) onScalar(json []byte) bool {
	if len(json) == 0 {
		return false
	}
	switch json[0] {
	case '{', '[', 'n':
		return false
	case '"':
		return t.onText(string(jsonscan.Unquote(json)))
	}
	return t.onText(string(json)) || t.Op == Equal && t.onNumber(string(json))
}

func (t Test) onTime(at time.Time) bool {
	if at.IsZero() || t.Op == Present {
		return !at.IsZero()
	}
	first, next, err := parseMoment(t.Value, time.Now, time.UTC)
	switch {
	case err != nil:
		return false
	case at.Before(first):
		return t.Op.admits(-1)
	case at.Before(next):
		return t.Op.admits(0)
	}
	return t.Op.admits(+1)
}

func (t Test) onDuration(d time.Duration) bool {
	if t.Op == Present {
		return true
	}
	bound, err := parseDuration(t.Value)
	return err == nil && t.Op.admits(cmp.Compare(d, bound))
}
