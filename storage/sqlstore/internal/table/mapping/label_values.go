package mapping

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// MaxLabelValue is the most characters of a stored text that is a label's value.
const MaxLabelValue = 256

// ValuesOf returns the values of a label of one of t's runs, as a list shows them, given
// what Label.Selected gave. Its error says that one had to be left out.
func (m *Mapping) ValuesOf(l *Label, t tenant.ID, v *Value) (values []string, err error) {
	var stored []string
	switch {
	case v.Src == nil:
	case l.Several():
		stored = l.elements(v.Bytes())
	default:
		stored = []string{v.Text()}
	}
	return m.show(l, t, stored)
}

// show is ValuesOf for the stored texts.
func (m *Mapping) show(l *Label, t tenant.ID, stored []string) (values []string, err error) {
	for _, text := range stored {
		if utf8.RuneCountInString(text) > MaxLabelValue {
			err = errors.New("a value has more than 256 characters")
		} else if text != "" {
			values = append(values, m.shown(l, t, text))
		}
	}
	if len(values) == 0 && l.Name == filter.LabelSubject {
		values = append(values, storage.LegacySubject().ID)
	}
	return values, err
}

// elements returns the texts of the scalars in a JSON array, or under l's key if SQL
// has not looked that up.
func (l *Label) elements(data []byte) (texts []string) {
	if l.Value == nil && l.Key != "" {
		var object map[string]json.RawMessage
		_ = json.Unmarshal(data, &object) // anything else has no values
		data = object[l.Key]
	}
	data, err := jsonscan.Compact(nil, data, storage.MaxRunDepth)
	if err != nil || len(data) == 0 {
		return nil
	}
	if data[0] != '[' {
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
func (m *Mapping) shown(l *Label, t tenant.ID, stored string) string {
	switch l.Name {
	case filter.LabelParent:
		opaque, _ := m.OpaqueOf(stored)
		return string(t) + "/" + opaque
	case filter.LabelSubject:
		return codec.Subject().Encode(stored)
	case filter.LabelWorkspace:
		return codec.Tenant().Encode(stored)
	}
	return strings.ReplaceAll(strings.ToValidUTF8(stored, "\uFFFD"), "\x00", "\uFFFD")
}

// StoredAs returns the stored values of l that a list shows so. It reports false if it
// cannot name them all, as for a digest or for text that has been repaired.
func (m *Mapping) StoredAs(l *Label, t tenant.ID, shown string) (stored []string, all bool) {
	var digest *codec.Match
	switch l.Name {
	case filter.LabelParent:
		stored, digest = Decode(m.Codecs.ID, strings.TrimPrefix(shown, string(t)+"/"))
	case filter.LabelSubject:
		stored, _ = Decode(codec.Subject(), shown)
	case filter.LabelWorkspace:
		stored, _ = Decode(codec.Tenant(), shown)
	default:
		return []string{shown}, !strings.Contains(shown, "\uFFFD")
	}
	return slices.DeleteFunc(stored, func(s string) bool { return m.shown(l, t, s) != shown }), digest == nil
}
