package filter

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/ident"
)

// Text selects the runs that contain it: in their opaque id, their workflow's
// id or name, a value of any label but subject, or their error's message. Letter
// case and the spaces around it do not matter, and no character is special. Its
// normal form is folded and trimmed, so a store only has to find it in what
// [Facts.AppendText] wrote.
type Text string

// Fields implements [Term].
func (Text) Fields() Fields { return ByText }

// Match implements [Term].
func (t Text) Match(run *Facts) bool {
	return bytes.Contains(run.AppendText(make([]byte, 0, 512)), []byte(t.folded()))
}

// Validate implements [Term].
func (t Text) Validate() error {
	if s := strings.TrimSpace(string(t)); s != "" {
		return ident.CheckText("q", s, 256)
	}
	return nil
}

func (t Text) folded() Text { return Text(ident.Fold(strings.TrimSpace(string(t)))) }

func (t Text) normalize() Term {
	if folded := t.folded(); folded != "" {
		return folded
	}
	return nil
}

// AppendText appends all the text that a [Text] is looked for in, folded, with
// a NUL after each part.
func (f *Facts) AppendText(dst []byte) []byte {
	dst = appendFolded(appendFolded(dst, f.ID), f.WorkflowID)
	for _, p := range f.Labels {
		if p.Name != LabelSubject {
			dst = appendFolded(dst, p.Value)
		}
	}
	return appendFolded(appendFolded(dst, f.WorkflowName), f.Message)
}

func appendFolded(dst []byte, s string) []byte {
	if s == "" {
		return dst
	}
	for _, r := range s {
		switch {
		case r >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, ident.FoldRune(r))
		case 'A' <= r && r <= 'Z':
			dst = append(dst, byte(r)+'a'-'A')
		default:
			dst = append(dst, byte(r))
		}
	}
	return append(dst, 0)
}

// ID selects the one run whose id has this opaque part.
type ID string

// Fields implements [Term].
func (ID) Fields() Fields { return ByID }

// Match implements [Term].
func (id ID) Match(run *Facts) bool { return run.ID == string(id) }

// Validate implements [Term].
func (id ID) Validate() error {
	if len(id) < ident.MinOpaque || !ident.Valid(id, ident.Plain) {
		return fmt.Errorf("run id %s is not %s", ident.Quote(id), ident.OpaqueRule)
	}
	return nil
}

func (id ID) normalize() Term { return id }
