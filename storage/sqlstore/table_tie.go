package sqlstore

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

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
func tieValue(c *column, key string) (any, error) {
	text := key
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
	v, ok := c.Value(text)
	if !ok {
		return nil, fmt.Errorf("the position's tie key is none of column %s", c.Name)
	}
	return v, nil
}
