package condition

import (
	"database/sql/driver"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// addVisibility adds Table.Where, and Table.Visible with its arguments.
func (c *compiler) addVisibility() error {
	if c.m.Where != "" {
		c.out.Visibility = append(c.out.Visibility, sqltext.Text("("+c.m.Where+")"))
	}
	if c.m.Spec.Visible != "" {
		fragment, args, want := c.m.Visible, c.req.VisibleArgs, 0
		if len(fragment.Args) > 0 {
			want = slices.Max(fragment.Args) + 1
		}
		if len(args) != want {
			return fmt.Errorf("Table.VisibleArgs: it returned %d arguments, and Table.Visible takes %d", len(args), want)
		}
		visible := sqltext.Cond{Texts: fragment.Texts}
		for _, i := range fragment.Args {
			visible.Values = append(visible.Values, c.spread(args[i]))
		}
		c.out.Visibility = append(c.out.Visibility, sqltext.Wrap("(", visible, ")"))
	}
	c.out.Filters = append(c.out.Filters, c.out.Visibility...)
	return nil
}

// spread turns a slice into an array or, where the database has none, a list.
func (c *compiler) spread(arg any) any {
	v := reflect.ValueOf(arg)
	if _, convertsItself := arg.(driver.Valuer); convertsItself || v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Uint8 {
		return arg
	}
	var elements []any
	for _, element := range v.Seq2() {
		elements = append(elements, element.Interface())
	}
	switch {
	case c.m.Dialect.Traits().Arrays:
		if literal, ok := arrayLiteral(elements); ok {
			return literal
		}
		return arg
	case v.Len() == 0:
		return sqltext.Text("SELECT NULL FROM (SELECT 1) AS nothing_at_all WHERE 1 = 0")
	}
	return sqltext.Join("", ", ", "", elements...)
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayLiteral spells an array of plain values, since not every driver takes a slice.
func arrayLiteral(elements []any) (literal string, ok bool) {
	texts := make([]string, len(elements))
	for i, element := range elements {
		value, _ := driver.DefaultParameterConverter.ConvertValue(element)
		switch v := value.(type) {
		case string:
			texts[i] = `"` + arrayEscapes.Replace(v) + `"`
		case int64, float64, bool:
			texts[i] = fmt.Sprint(v)
		default:
			return "", false
		}
	}
	return "{" + strings.Join(texts, ",") + "}", true
}
