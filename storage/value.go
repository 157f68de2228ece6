package storage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/rfc3339"
	"github.com/listruns/listruns/tenant"
)

// A value is valid, compact JSON. Its methods read it as one Go type each.
type value []byte

var errUnknown = errors.New("unknown member")

// expect returns an error unless v is of the kind named.
func (v value) expect(want string) error {
	kind := "a number"
	switch v[0] {
	case '{':
		kind = "an object"
	case '[':
		kind = "an array"
	case '"':
		kind = "a string"
	case 't', 'f':
		kind = "a boolean"
	case 'n':
		kind = "null"
	}
	if kind != want {
		return fmt.Errorf("expected %s, found %s", want, kind)
	}
	return nil
}

// members calls decode for each member of a closed object. Since decode
// refuses unknown keys, only a few are ever remembered.
func (v value) members(decode func(key []byte, v value) error) error {
	if err := v.expect("an object"); err != nil {
		return err
	}
	seen := make([][]byte, 0, 32)
	for quoted, member := range jsonscan.Members(v) {
		key, _ := jsonscan.Unquote(quoted) // an unreadable key is empty, so unknown
		if slices.ContainsFunc(seen, func(k []byte) bool { return bytes.Equal(k, key) }) {
			return fmt.Errorf("member %q comes twice", key)
		}
		seen = append(seen, key)
		if err := decode(key, member); errors.Is(err, errUnknown) {
			return errors.New("unknown member " + ident.Quote(key))
		} else if err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return nil
}

func (v value) object(dst *json.RawMessage) error {
	*dst = json.RawMessage(v)
	return v.expect("an object")
}

func (v value) text(dst *string) error {
	if err := v.expect("a string"); err != nil {
		return err
	}
	s, err := jsonscan.Unquote(v)
	*dst = string(s)
	return err
}

// word is text that must not be empty.
func (v value) word(dst *string) error {
	if string(v) == `""` {
		return errors.New("is empty")
	}
	return v.text(dst)
}

func (v value) texts(dst *[]string) error {
	if err := v.expect("an array"); err != nil {
		return err
	}
	*dst = []string{}
	for element := range jsonscan.Elements(v) {
		var s string
		if err := value(element).text(&s); err != nil {
			return fmt.Errorf("element %d: %w", len(*dst), err)
		}
		*dst = append(*dst, s)
	}
	return nil
}

func (v value) number(dst *json.Number) error {
	*dst = json.Number(v)
	return v.expect("a number")
}

func (v value) integer(dst *int64) (err error) {
	if err := v.expect("a number"); err != nil {
		return err
	}
	if *dst, err = strconv.ParseInt(string(v), 10, 64); err == nil {
		return nil
	}
	// JSON Schema counts 3.0 and 1e3 as integers.
	f, err := strconv.ParseFloat(string(v), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
		return fmt.Errorf("%s is not a 64-bit integer", ident.Quote(v))
	}
	*dst = int64(f)
	return nil
}

func (v value) time(dst *time.Time) (err error) {
	var s string
	if err = v.text(&s); err == nil {
		*dst, _, err = rfc3339.Parse(s)
	}
	return err
}

func (v value) runID(dst *tenant.RunID) (err error) {
	var s string
	if err = v.text(&s); err == nil {
		*dst, err = tenant.ParseRunID(s)
	}
	return err
}
