package tenant

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// Path returns id as one segment of a URL path. Each byte outside
// A-Z a-z 0-9 . _ - is written ~HH, so the slash becomes "~2F", which no proxy
// or router decodes.
func (id RunID) Path() string {
	var b []byte
	for _, c := range []byte(id.String()) {
		if c != '~' && ident.Plain.Has(c) {
			b = append(b, c)
		} else {
			b = fmt.Appendf(b, "~%02X", c)
		}
	}
	return string(b)
}

// ParsePath reads a run id from a segment of a URL path that t requested. It
// takes what [RunID.Path] writes, with hex digits of either case, and
// "tenant%2Fopaque", whether or not the router has decoded it.
//
// Its error wraps [ErrMalformed], [ErrBare] (see [ParseRunID]) or [ErrMismatch].
func (t ID) ParsePath(segment string) (RunID, error) {
	s, err := url.PathUnescape(segment)
	// Where the slash is literal, so is every tilde.
	if err == nil && !strings.Contains(s, "/") {
		s, err = url.PathUnescape(tildeToPercent.Replace(s))
	}
	if err != nil {
		return RunID{}, fmt.Errorf("%w: an escape in %s lacks its two hex digits", ErrMalformed, ident.Quote(segment))
	}
	id, err := ParseRunID(s)
	if err != nil {
		return id, err
	}
	if err := t.Check(id); err != nil {
		return RunID{}, err
	}
	return id, nil
}

var tildeToPercent = strings.NewReplacer("~", "%", "%", "%25")
