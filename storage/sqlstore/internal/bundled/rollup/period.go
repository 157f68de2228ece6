package rollup

import (
	"math"
	"time"
)

const day = 24 * time.Hour

// lengths are those of the periods at each level below the root. Each divides
// the one before. They are part of the stored format.
var lengths = [...]time.Duration{
	1: 256 * day, 32 * day, 4 * day, day, 6 * time.Hour, time.Hour, 15 * time.Minute, 3 * time.Minute,
	time.Minute, 10 * time.Second, time.Second, 100 * time.Millisecond, 10 * time.Millisecond,
}

// A period is the key of a node: its level, then which of that level's periods
// since 1970 it is. The children of a node have consecutive keys.
type period int64

const (
	// Root is the key of the node that covers all time.
	Root = 0

	levelShift = 48
	epoch      = 1 << (levelShift - 1)
)

// at returns the period of a level that holds a time.
func at(level int, t int64) period {
	if level == 0 {
		return Root
	}
	length := int64(lengths[level])
	n := t / length
	if t%length < 0 {
		n--
	}
	return period(int64(level)<<levelShift + epoch + n)
}

func (p period) level() int { return int(p >> levelShift) }

// divisible reports whether p can have children.
func (p period) divisible() bool { return p.level() < len(lengths)-1 }

// span returns the times of p. The first and the last of a level are cut short.
func (p period) span() Span {
	s, level := Always, p.level()
	start := func(p period) int64 { return (int64(p)&(1<<levelShift-1) - epoch) * int64(lengths[level]) }
	if p != at(level, math.MinInt64) {
		s.First = start(p)
	}
	if p != at(level, math.MaxInt64) {
		s.Last = start(p+1) - 1
	}
	return s
}

// children returns the first and the last of p's that meet some times.
func (p period) children(times Span) (first, last period) {
	times = times.intersect(p.span())
	return at(p.level()+1, times.First), at(p.level()+1, times.Last)
}

// descendants returns the keys of all the nodes below p, a span for each level.
func (p period) descendants() (keys []Span) {
	times := p.span()
	for level := p.level() + 1; level < len(lengths); level++ {
		keys = append(keys, Span{int64(at(level, times.First)), int64(at(level, times.Last))})
	}
	return keys
}

// want adds the nodes from first to last to a list.
func want(list []Wanted, first, last period, workflows bool) []Wanted {
	if n := len(list) - 1; n >= 0 && list[n].Last+1 == int64(first) && list[n].Workflows == workflows {
		list[n].Last = int64(last)
		return list
	}
	return append(list, Wanted{Span{int64(first), int64(last)}, workflows})
}
