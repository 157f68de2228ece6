package stored

import (
	"cmp"
	"encoding/hex"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
)

// A Key is a run's place in an index. Unlike a [storage.Position], which rests on
// a tie key that the host chose, it is never that of two runs.
type Key struct {
	Time time.Time
	Sort SortKey
}

// Compare orders keys from the oldest.
func (k Key) Compare(other Key) int {
	return cmp.Or(k.Time.Compare(other.Time), cmp.Compare(k.Sort, other.Sort))
}

// A SortKey orders the runs of one instant. It is a run's opaque id or, if the run
// has a tie key, that key, a space and the id. The tie key is escaped to ASCII, which
// every database can hold, in a way that keeps its order. This is a stored format.
type SortKey string

// maxTieKey is the length of the longest tie key, once escaped. With a label it
// still fits in an entry of PostgreSQL's indexes.
const maxTieKey = 800

// The escapes. Each is followed by a byte in hexadecimal, and stands for itself
// and for the bytes beyond it.
const lowEscape, highEscape = '!', 0x7f

// NewSortKey returns that of a run. tieKey may be empty.
func NewSortKey(tieKey, id string) SortKey {
	if tieKey == "" {
		return SortKey(id)
	}
	return SortKey(escape(tieKey) + " " + id)
}

// ID returns the run's opaque id.
func (k SortKey) ID() string { return string(k[strings.IndexByte(string(k), ' ')+1:]) }

// EscapedTieKey returns the run's tie key as k holds it, or "" if it has none.
func (k SortKey) EscapedTieKey() string {
	return string(k[:max(0, strings.IndexByte(string(k), ' '))])
}

// TieKey returns the run's tie key, or "" if it has none.
func (k SortKey) TieKey() string { return unescape(k.EscapedTieKey()) }

func escape(tieKey string) string {
	if ident.All(tieKey, ident.Name) {
		return tieKey
	}
	escaped := make([]byte, 0, len(tieKey))
	for _, b := range []byte(tieKey) {
		switch {
		case b <= lowEscape:
			escaped = hex.AppendEncode(append(escaped, lowEscape), []byte{b})
		case b >= highEscape:
			escaped = hex.AppendEncode(append(escaped, highEscape), []byte{b})
		default:
			escaped = append(escaped, b)
		}
	}
	return string(escaped)
}

func unescape(escaped string) string {
	tieKey := make([]byte, 0, len(escaped))
	for i := 0; i < len(escaped); i++ {
		if (escaped[i] == lowEscape || escaped[i] == highEscape) && i+2 < len(escaped) {
			tieKey, _ = hex.AppendDecode(tieKey, []byte(escaped[i+1:i+3])) // escape wrote it
			i += 2
		} else {
			tieKey = append(tieKey, escaped[i])
		}
	}
	return string(tieKey)
}

// samePosition reports whether two runs have one time and one tie key, where the
// id stands for a tie key that is missing.
func samePosition(a, b Key) bool {
	tieA, _, _ := strings.Cut(string(a.Sort), " ")
	tieB, _, _ := strings.Cut(string(b.Sort), " ")
	return tieA == tieB && a.Time.Equal(b.Time)
}

// idMark stands between the tie key and the id in a position that names both.
const idMark = "\x00\x00#"

// exactTieKey returns a tie key that only this run has, and that sorts right
// after its own.
func (k SortKey) exactTieKey() string {
	if k.EscapedTieKey() == "" {
		return string(k)
	}
	return k.TieKey() + idMark + k.ID()
}

// keyOf returns the key of a position, and whether that came from exactTieKey.
func keyOf(p storage.Position) (key Key, exact bool) {
	if i := strings.LastIndex(p.TieKey, idMark); i > 0 {
		tieKey, id := p.TieKey[:i], p.TieKey[i+len(idMark):]
		if ident.Valid(id, ident.Plain) {
			return Key{p.CreatedAt, NewSortKey(tieKey, id)}, true
		}
	}
	return Key{p.CreatedAt, SortKey(escape(p.TieKey))}, false
}

// justBelow returns a key that lies below k, which is not empty, and above every
// sort key that does.
func (k SortKey) justBelow() SortKey {
	last := len(k) - 1
	return k[:last] + SortKey([]byte{k[last] - 1, highEscape, highEscape})
}
