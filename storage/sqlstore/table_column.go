package sqlstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/keyset"
)

// A kind is what a column's type means to a list.
type kind uint8

const (
	kindOther kind = iota
	kindText
	kindBytes
	kindInteger
	kindUUID
	kindEnum
	kindTimestamp
)

var kinds = map[string]kind{
	"text": kindText, "varchar": kindText, "bpchar": kindText, "char": kindText, "citext": kindText,
	"tinytext": kindText, "mediumtext": kindText, "longtext": kindText,
	"binary": kindBytes, "varbinary": kindBytes,
	"int2": kindInteger, "int4": kindInteger, "int8": kindInteger,
	"tinyint": kindInteger, "smallint": kindInteger, "mediumint": kindInteger, "int": kindInteger, "bigint": kindInteger,
	"uuid": kindUUID, "enum": kindEnum,
	"timestamp": kindTimestamp, "timestamptz": kindTimestamp, "datetime": kindTimestamp,
}

// A column is a column of the host's table, or an expression that stands for one.
type column struct {
	catalogColumn // without a name for an expression
	dialect       Dialect
	kind          kind
	sql           string
	indexed       bool // lists seek on it
}

func (c *column) setKind() {
	switch has := c.typeHas; {
	case c.dialect != SQLite:
		c.kind = kinds[c.typ]
	case has("int", "numeric", "decimal"):
		c.kind = kindInteger
	case c.typ != "" && !has("blob", "real", "floa", "doub"):
		c.kind = kindText
	}
}

func (c *column) typeHas(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.typ, word) })
}

// text returns an expression for the column's value as text, which no driver
// converts to anything else.
func (c *column) text() string {
	switch {
	case c.dialect == SQLite:
		return "CAST(" + c.sql + " AS BLOB)"
	case c.dialect == PostgreSQL:
		return c.sql + "::text" // which also drops the padding of CHAR(n)
	case c.kind == kindBytes:
		return c.sql
	}
	return "CAST(CONVERT(" + c.sql + " USING utf8mb4) AS BINARY)"
}

// selected returns the cheapest expression to read the column by.
func (c *column) selected() string {
	switch {
	case c.kind == kindInteger && c.dialect == SQLite:
		return "+" + c.sql // without its declared type, which a driver may act on
	case c.kind == kindInteger, c.dialect == PostgreSQL && c.typ != "bpchar" && c.name != "":
		return c.sql
	}
	return c.text()
}

// compared returns the column as the left side of a comparison that an index
// can serve.
func (c *column) compared() string {
	if c.dialect == SQLite {
		return c.sql + " COLLATE BINARY"
	}
	return c.sql
}

// value returns the right side of such a comparison with a value in the form
// of text, or false if the column cannot hold exactly that. A database would
// fail on it, or take '07' for 7.
func (c *column) value(text string) (any, bool) {
	var v any = text
	switch c.kind {
	case kindInteger:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			v = n
		} else if n, err := strconv.ParseUint(text, 10, 64); err == nil && strconv.FormatUint(n, 10) == text && c.dialect == MySQL {
			v = n
		} else {
			return nil, false
		}
	case kindBytes:
		v = []byte(text)
	case kindUUID:
		if !isUUID(text) {
			return nil, false
		}
	case kindText, kindEnum:
		if c.dialect != SQLite && !utf8.ValidString(text) ||
			c.dialect == PostgreSQL && (strings.Contains(text, "\x00") || c.typ == "bpchar" && strings.HasSuffix(text, " ")) {
			return nil, false
		}
	}
	return c.typed(v), true
}

// typed gives v the column's type. On PostgreSQL it is a subquery; see keyset.Index.
func (c *column) typed(v any) any {
	switch {
	case c.dialect == PostgreSQL && c.kind == kindEnum:
		// A cast would fail on a label that does not exist.
		return keyset.Wrap("(SELECT l FROM unnest(enum_range(NULL::"+c.fullType+")) AS l WHERE l::text = ", v, "::text)")
	case c.dialect == PostgreSQL:
		return keyset.Wrap("(SELECT ", v, "::"+c.castType()+")")
	case c.dialect == MySQL && c.kind == kindText && c.charset != "utf8mb4" && c.name != "":
		// A bare value that the character set lacks would be an error.
		return keyset.Wrap("CONVERT(CONVERT(", v, " USING utf8mb4) USING "+c.charset+") COLLATE "+c.collation)
	}
	return v
}

func (c *column) castType() string {
	switch {
	case c.kind == kindInteger:
		return "bigint"
	case c.typ == "varchar":
		return "text"
	}
	return c.fullType
}

// exactly returns what must be added to an equality so that no other value
// than text meets it, if anything.
func (c *column) exactly(text string) (keyset.Cond, bool) {
	switch {
	case c.kind == kindInteger || c.kind == kindUUID || c.kind == kindBytes:
	case c.dialect == SQLite && !c.typeHas("char", "clob", "text"):
		return keyset.Compare("CAST("+c.sql+" AS TEXT) COLLATE BINARY", "=", text), true
	case c.dialect == PostgreSQL && c.charset != "":
		return keyset.Wrap(c.text()+` COLLATE "C" = `, text, "::text"), true
	case c.dialect == MySQL:
		return keyset.Compare(c.text(), "=", []byte(text)), true
	}
	return keyset.Cond{}, false
}

// bytewise reports whether a collation orders the column as its tie keys sort.
func (c *column) bytewise(collation string) bool {
	switch {
	case c.dialect == SQLite:
		return collation == "BINARY"
	case c.kind == kindInteger || c.kind == kindBytes:
		return true
	case c.dialect == PostgreSQL:
		return c.kind == kindUUID || collation == "C" || collation == "POSIX"
	}
	return strings.HasSuffix(collation, "_bin") && (strings.HasPrefix(collation, "utf8") || c.charset == "ascii")
}

func isUUID(s string) bool {
	const pattern = "00000000-0000-0000-0000-000000000000"
	for i := range min(len(s), len(pattern)) {
		if isHex := '0' <= s[i] && s[i] <= '9' || 'a' <= s[i] && s[i] <= 'f'; pattern[i] == '0' && !isHex || pattern[i] == '-' && s[i] != '-' {
			return false
		}
	}
	return len(s) == len(pattern)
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

// tieValue returns the value to compare the column with for a tie key.
func (c *column) tieValue(key string) (any, error) {
	text := key
	if c.kind == kindInteger {
		digits, negative := strings.CutPrefix(key, "-")
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil && negative {
			text = strconv.FormatInt(int64(n), 10)
		} else if err == nil {
			text = strconv.FormatUint(n, 10)
		}
	} else if key == emptyKey {
		text = ""
	}
	v, ok := c.value(text)
	if !ok {
		return nil, fmt.Errorf("the position's tie key is none of column %s", c.name)
	}
	return v, nil
}
