package compose

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

// mergedTie returns the tie key of a run in a merged list. Two stores may give one
// tie key to different runs, so the id follows it. A run keeps the result when it
// moves, even if it was read from a merged list.
func mergedTie(tie, id string) string {
	if tie == id || strings.HasSuffix(tie, "\x00"+id) || len(tie)+1+len(id) > storage.MaxTieKeyLen {
		return tie
	}
	return tie + "\x00" + id
}

// mergedPosition returns a cursor's position as [mergedTie] spells it. Some cursors
// have the id twice.
func mergedPosition(p storage.Position) storage.Position {
	if i := strings.LastIndexByte(p.TieKey, 0); i >= 0 {
		p.TieKey = mergedTie(p.TieKey[:i], p.TieKey[i+1:])
	}
	return p
}

// A merge's hint holds the place of each part: the last of its runs that the walk
// has passed, in the part's own terms, so that it can go on exactly there.
//
// After hintFormat follow, for each part, the time as seconds and nanoseconds, then
// the tie key and the part's own hint, each after its length.
const hintFormat = "\x00merge"

var be = binary.BigEndian

func formatHint(places []paging.Place) string {
	hint := []byte(hintFormat)
	for _, p := range places {
		hint = be.AppendUint64(hint, uint64(p.After.CreatedAt.Unix()))
		hint = be.AppendUint32(hint, uint32(p.After.CreatedAt.Nanosecond()))
		for _, text := range []string{p.After.TieKey, p.Hint} {
			hint = be.AppendUint16(hint, uint16(len(text)))
			hint = append(hint, text...)
		}
	}
	return string(hint)
}

// parseHint returns the places in a hint, or nil if it is not one of formatHint's.
func parseHint(hint string) (places []paging.Place) {
	text, ok := strings.CutPrefix(hint, hintFormat)
	for rest := []byte(text); ok && len(rest) > 0; {
		const timeSize = 8 + 4
		if len(rest) < timeSize {
			return nil
		}
		var p paging.Place
		p.After.CreatedAt = time.Unix(int64(be.Uint64(rest)), int64(be.Uint32(rest[8:]))).UTC()
		rest = rest[timeSize:]
		for _, text := range []*string{&p.After.TieKey, &p.Hint} {
			if len(rest) < 2 || len(rest) < 2+int(be.Uint16(rest)) {
				return nil
			}
			end := 2 + int(be.Uint16(rest))
			*text, rest = string(rest[2:end]), rest[end:]
		}
		places = append(places, p)
	}
	return places
}
