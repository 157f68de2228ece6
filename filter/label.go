package filter

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/listruns/listruns/internal/ident"
)

// Labels are names, each with any number of values. A name is 1 to 63 of
// A-Z a-z 0-9 . _ / -, starting with a letter or digit. A value is 1 to 256
// characters other than NUL, and is compared exactly.
type Labels map[string][]string

// The derived labels come from a run's members, and cannot be set.
const (
	LabelTag       = "tag"       // each of the tags
	LabelParent    = "parent"    // the parent's id, as tenant/opaque
	LabelSubject   = "subject"   // the id of the owner's subject
	LabelWorkspace = "workspace" // the owner's workspace
	LabelError     = "error"     // the error's code
)

// A Label selects runs by one label. A run matches if it meets any of Values,
// Any and None.
type Label struct {
	Name   string
	Values []string // it has one of these
	Any    bool     // it has some value
	None   bool     // it has no value
}

// Fields implements [Term].
func (Label) Fields() Fields { return ByLabel }

// Match implements [Term].
func (l Label) Match(run *Facts) bool {
	has := false
	for _, p := range run.Labels {
		if p.Name == l.Name {
			if has = true; l.Any || slices.Contains(l.Values, p.Value) {
				return true
			}
		}
	}
	return l.None && !has
}

// Validate implements [Term].
func (l Label) Validate() error {
	err := ValidateLabelName(l.Name)
	if err == nil && len(l.Values) == 0 && !l.Any && !l.None {
		return fmt.Errorf("label %q needs Values, Any or None", l.Name)
	}
	for _, v := range l.Values {
		if l.Name == LabelParent {
			const longestRunID = len("anon:/") + 2*ident.MaxLen
			err = cmp.Or(err, validateText("label value", v, longestRunID))
		} else {
			err = cmp.Or(err, ValidateLabelValue(v))
		}
	}
	return err
}

func (l Label) normalize() (Term, bool) {
	values, changed := distinct(l.Values)
	switch {
	case l.Any && l.None:
		return nil, true
	case l.Any && l.Values != nil:
		return Label{Name: l.Name, Any: true}, true
	case changed:
		return Label{Name: l.Name, Values: values, None: l.None}, true
	}
	return nil, false
}

// ValidateLabelName returns an error unless name fits the grammar of [Labels].
func ValidateLabelName(name string) error {
	ok := name != "" && len(name) <= 63
	for i := 0; ok && i < len(name); i++ {
		b := name[i]
		ok = b-'0' <= 9 || (b|0x20)-'a' < 26 || i > 0 && (b == '.' || b == '_' || b == '/' || b == '-')
	}
	if !ok {
		return fmt.Errorf("label name %s is not 1 to 63 of A-Z a-z 0-9 . _ / -, starting with a letter or digit", ident.Quote(name))
	}
	return nil
}

// ValidateLabelValue returns an error unless value fits the grammar of [Labels].
// The error does not quote it.
func ValidateLabelValue(value string) error { return validateText("label value", value, 256) }
