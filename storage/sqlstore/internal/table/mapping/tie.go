package mapping

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A Tie is what orders the runs of one instant, bytewise.
type Tie struct {
	Source  *dialect.Column // as the host named it
	Column  *dialect.Column // what is read and compared; it has no name if no index can order it
	Collate string          // the clause that orders Column bytewise, if it needs one
}

func (m *Mapping) setTie() error {
	source, err := m.KeyColumn("Table.Tie", cmp.Or(m.Spec.Tie, m.Spec.ID))
	if err != nil {
		return err
	}
	if source.Kind == dialect.Enum || source.Type == "citext" {
		return fmt.Errorf("column %s cannot be ordered bytewise; name another in Table.Tie", source.Name)
	}
	m.Tie = Tie{Source: source, Column: source}
	if !source.Bytewise {
		m.Tie.Collate = m.Dialect.Traits().Bytewise
	}
	switch encoding := m.Dialect.Extras().Encoding; {
	case encoding != "" && source.Kind == dialect.Text: // the database orders by its own bytes
		m.Tie.Column = source.As(source.SQL)
		m.Tie.Column.Kind, m.Tie.Column.Encoding = dialect.Bytes, encoding
	case !source.Bytewise && m.Tie.Collate == "":
		m.Tie.Column = &dialect.Column{Dialect: m.Dialect, SQL: source.Bytes(), Kind: dialect.Bytes}
	}
	return nil
}

// blobMark begins the tie key of a BLOB in a text column of SQLite, where those sort after all
// texts. No text in UTF-8 has that byte.
const blobMark = "\xff"

func (t *Tie) holdsBlobs() bool {
	return t.Column.Kind == dialect.Text && t.Column.Dialect.Traits().Untyped
}

// Selected returns the expression for [Tie.Key].
func (t *Tie) Selected() string {
	c := t.Column
	if !t.holdsBlobs() {
		return c.Read()
	}
	return fmt.Sprintf("CASE WHEN %s >= x'' THEN %s ELSE %s END", c.SQL, fmt.Sprintf(c.Dialect.Traits().Concat, "x'ff'", c.SQL), c.Read())
}

// Stored returns the text of the column, given what Selected gave.
func (t *Tie) Stored(v *Value) string {
	if t.holdsBlobs() {
		return strings.TrimPrefix(v.Text(), blobMark)
	}
	return v.Text()
}

// emptyKey is the tie key of an empty text. An empty key would mean another thing.
const emptyKey = "\x00"

// Key returns the tie key of a value that is not NULL.
//
// That of an integer is 20 digits, after a minus sign and in two's complement if it
// is negative, so that the keys sort as the numbers do.
func (t *Tie) Key(v *Value) (string, error) {
	if t.Column.Kind != dialect.Integer {
		key := v.Text()
		if len(key) > storage.MaxTieKeyLen {
			return "", fmt.Errorf("column %s holds more than %d bytes", t.Source.Name, storage.MaxTieKeyLen)
		}
		return cmp.Or(key, emptyKey), nil
	}
	const zeros = "00000000000000000000"
	signed, isInteger := v.Src.(int64)
	n := uint64(signed)
	if !isInteger { // a driver may give a large one, or any, in another form
		var err error
		if signed, err = strconv.ParseInt(v.Text(), 10, 64); err == nil {
			n = uint64(signed)
		} else {
			signed = 0
			n, err = strconv.ParseUint(v.Text(), 10, 64)
		}
		if err != nil || t.Column.Dialect.Traits().Untyped {
			return "", fmt.Errorf("column %s does not hold an integer", t.Source.Name)
		}
	}
	sign, digits := "", strconv.FormatUint(n, 10)
	if signed < 0 {
		sign = "-"
	}
	return sign + zeros[len(digits):] + digits, nil
}

// Arg undoes Key. It returns the right side of a comparison with t.Column.
func (t *Tie) Arg(key string) (any, error) {
	if blob, ok := strings.CutPrefix(key, blobMark); ok && t.holdsBlobs() {
		return t.Column.Dialect.Arg(&dialect.Column{Kind: dialect.Bytes}, blob), nil
	}
	text := key
	if t.Column.Kind == dialect.Integer {
		digits, negative := strings.CutPrefix(key, "-")
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil && negative {
			text = strconv.FormatInt(int64(n), 10)
		} else if err == nil {
			text = strconv.FormatUint(n, 10)
		}
	} else if key == emptyKey {
		text = ""
	}
	v, ok := t.Column.Parse(text)
	if !ok {
		return nil, fmt.Errorf("the position's tie key is none of column %s", t.Source.Name)
	}
	return t.Column.Arg(v), nil
}
