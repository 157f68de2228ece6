package sqlstore

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// Labels is the type of Table.Labels, by name.
//
// The derived names of package filter fill in the members that they come from:
// tag the tags, parent the parent's id, subject the id of the owner's subject,
// workspace the owner's workspace, and error the error's code.
//
// The name "*" stands for every name that is neither derived nor declared. It takes all
// the keys of a JSON object, or all the rows of a table of names and values:
//
//	"*": {JSON: "meta"}
//	"*": {Name: "name", Column: "value", From: "run_tags", Where: "run_id = jobs.id"}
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

	// Name is for the label "*". It is the column or expression of From that holds a label's name.
	Name string
}

func (l Label) validate(name string) error {
	if name == mapping.AnyName {
		ofJSON := l.JSON != "" && l == Label{JSON: l.JSON}
		ofTable := l.Array+l.JSON+l.Key == "" && !slices.Contains([]string{l.Name, l.Column, l.From, l.Where}, "")
		if !ofJSON && !ofTable {
			return fmt.Errorf("%q takes either JSON alone, or Name, Column, From and Where", name)
		}
		return nil
	}
	if err := ident.CheckLabelName(name); err != nil {
		return err
	}
	_, derived := record.Derived[name]
	switch given := slices.DeleteFunc([]string{l.Column, l.Array, l.JSON}, func(s string) bool { return s == "" }); {
	case l.Name != "":
		return fmt.Errorf("%q: Name is only for the label %q", name, mapping.AnyName)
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
