package sqlstore

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A tie is what orders the runs of one instant, bytewise.
type tie struct {
	*column
	source  *column // as the host named it
	collate string  // makes it bytewise without an index
	add     string  // the statement that adds a column for it, where an index needs one
}

func (m *mapping) setTie() (err error) {
	source := m.id
	if m.Tie != "" {
		if source, err = m.key("Table.Tie", m.Tie); err != nil {
			return err
		}
	}
	if source.Kind == dialect.Enum || source.Type == "citext" {
		return fmt.Errorf("column %s cannot be ordered bytewise; name another in Table.Tie", source.Name)
	}
	m.tie = tie{column: source, source: source}
	ordered, collate := m.dialect.Tie(&source.Column)
	if m.tie.collate = collate; ordered != source.Column {
		m.tie.column = &column{Column: ordered, Dialect: m.dialect}
	}
	if m.tie.Name == "" {
		// No index can order it, but one can order a column of its bytes.
		switch shadow := m.table.Column(m.tie.shadowName()); {
		case shadow == nil:
			m.tie.add = m.dialect.Shadow(m.table.Table, &source.Column, m.tie.shadowName())
		case shadow.Kind != dialect.Bytes || !sqltext.Mentions(m.table.Normal(shadow.Generated), source.Name):
			return fmt.Errorf("column %s is not the bytes of %s; rename or drop it", shadow.Name, source.Name)
		case m.View == "":
			m.tie.column, shadow.Nullable = shadow, source.Nullable
		}
	}
	return nil
}

func (t *tie) shadowName() string {
	const maxName = 64
	return catalog.Shorten("listruns_"+t.source.Name, maxName)
}

// indexed returns the column that ends a new index, or nil if none can.
func (t *tie) indexed() *column {
	switch {
	case t.Name != "":
		return t.column
	case t.add != "":
		shadow := *t.column
		shadow.Name = t.shadowName()
		return &shadow
	}
	return nil
}

// appendIntegerKey appends the tie key of an integer: 20 digits, after a minus
// sign and in two's complement if it is negative, so that the keys sort as the
// numbers do.
func appendIntegerKey(dst []byte, n uint64, negative bool) []byte {
	const zeros = "00000000000000000000"
	if negative {
		dst = append(dst, '-')
	}
	var buf [len(zeros)]byte
	digits := strconv.AppendUint(buf[:0], n, 10)
	return append(append(dst, zeros[len(digits):]...), digits...)
}

// emptyKey is the tie key of an empty text. An empty key would mean another thing.
const emptyKey = "\x00"

// value returns the value to compare the column with for a tie key.
func (t *tie) value(key string) (any, error) {
	c, text := t.column, key
	if c.Kind == dialect.Integer {
		digits, negative := strings.CutPrefix(key, "-")
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil && negative {
			text = strconv.FormatInt(int64(n), 10)
		} else if err == nil {
			text = strconv.FormatUint(n, 10)
		}
	} else if key == emptyKey {
		text = ""
	}
	v, ok := c.Parse(text)
	if !ok {
		return nil, fmt.Errorf("the position's tie key is none of column %s", t.source.Name)
	}
	return c.Cast(v), nil
}
