// Package rfc3339 reads times in every spelling that RFC 3339 allows, which
// time.Parse does not, and in the offset spellings that databases print. It
// writes them in one.
package rfc3339

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/ident"
)

// Parse returns the instant s, in UTC. Digits beyond the nanosecond are cut;
// finer reports whether that changed the value.
func Parse(s string) (t time.Time, finer bool, err error) {
	if t, finer, err = parse(s); err != nil {
		err = fmt.Errorf("%s is not a time like 2026-01-02T15:04:05Z: %w", ident.Quote(s), err)
	}
	return t, finer, err
}

// ParseOrDate is [Parse], except that a date alone means midnight UTC.
func ParseOrDate(s string) (t time.Time, finer bool, err error) {
	if len(s) != len(time.DateOnly) {
		return Parse(s)
	}
	if t, _, err = parse(s + "T00:00:00Z"); err != nil {
		err = fmt.Errorf("%s is not a date like 2026-01-02: %w", ident.Quote(s), err)
	}
	return t, false, err
}

var errForm = errors.New("it needs every field, in that order and with leading zeros")

func parse(s string) (t time.Time, finer bool, err error) {
	const n = len(time.DateTime)
	if len(s) < n || !shaped(s[:10], "0000-00-00") || !strings.ContainsAny(s[10:11], "Tt ") || !shaped(s[11:n], "00:00:00") {
		return t, false, errForm
	}
	if len(s) <= len(longest) && s[len(s)-1] == 'Z' && s[n] != ',' {
		if t, err := time.Parse(time.RFC3339, s); err == nil {
			return t, false, nil // the spelling that the lists write
		}
	}
	zone := s[n:]
	fraction := ""
	if digits, ok := strings.CutPrefix(zone, "."); ok {
		zone = strings.TrimLeft(digits, "0123456789")
		fraction = s[n : len(s)-len(zone)]
		finer = len(strings.TrimRight(fraction, "0")) > len(".123456789")
	}
	if zone, err = normalZone(zone); err != nil {
		return t, false, err
	}
	// Go has no leap seconds; this one becomes the first second of the next day.
	second, leap := s[17:n], s[17:n] == "60"
	if leap {
		second = "59"
	}
	t, err = time.Parse(time.RFC3339, s[:10]+"T"+s[11:17]+second+fraction+zone)
	if pe, ok := errors.AsType[*time.ParseError](err); ok && pe.Message != "" {
		return t, false, errors.New(strings.TrimPrefix(pe.Message, ": "))
	} else if err != nil {
		return t, false, errForm
	}
	if t = t.UTC(); leap {
		if t.Hour() != 23 || t.Minute() != 59 {
			return t, false, errors.New("second out of range")
		}
		t = t.Add(time.Second)
	}
	return t, finer, nil
}

// normalZone rewrites an offset as Z or ±hh:mm.
func normalZone(z string) (string, error) {
	switch {
	case z == "Z" || z == "z":
		return "Z", nil
	case z == "":
		return "", errors.New("it has no time zone; add Z or an offset such as +02:00")
	case z[0] != '+' && z[0] != '-':
	case shaped(z[1:], "00"):
		return normalZone(z + ":00")
	case shaped(z[1:], "0000"):
		return normalZone(z[:3] + ":" + z[3:])
	case shaped(z[1:], "00:00") && z[1:3] < "24" && z[4:] < "60":
		return z, nil
	}
	return "", errors.New("its time zone is not Z or an offset such as +02:00")
}

// shaped reports whether s is pattern with any digit in place of each 0.
func shaped(s, pattern string) bool {
	if len(s) != len(pattern) {
		return false
	}
	for i := range len(s) {
		if s[i] != pattern[i] && (pattern[i] != '0' || s[i] < '0' || s[i] > '9') {
			return false
		}
	}
	return true
}
