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
type value struct {
	json    []byte
	lenient bool // members that are unknown or null are passed over
}

// parseValue returns a value that does not share data's memory.
func parseValue(data []byte) (v value, err error) {
	v.json, err = jsonscan.Compact(make([]byte, 0, len(data)), data, MaxRunDepth)
	return v, err
}

var errUnknown = errors.New("unknown member")

// expect returns an error unless v is of the kind named.
func (v value) expect(want string) error {
	if len(v.json) == 0 {
		return errMissing
	}
	kind := "a number"
	switch v.json[0] {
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

func (v value) isNull() bool { return v.json[0] == 'n' }

// members calls decode for each member of a closed object. Since decode
// refuses unknown keys, only a few are ever remembered.
func (v value) members(decode func(key []byte, v value) error) error {
	if err := v.expect("an object"); err != nil {
		return err
	}
	seen := make([][]byte, 0, 12)
	for quoted, text := range jsonscan.Members(v.json) {
		key, member := jsonscan.Unquote(quoted), value{text, v.lenient}
		if slices.ContainsFunc(seen, func(k []byte) bool { return bytes.Equal(k, key) }) {
			return fmt.Errorf("member %s comes twice", ident.Quote(key))
		}
		if v.lenient && member.isNull() {
			continue
		}
		switch err := decode(key, member); {
		case err == nil:
			seen = append(seen, key)
		case !errors.Is(err, errUnknown):
			return fmt.Errorf("%s: %w", key, err)
		case !v.lenient:
			return errors.New("unknown member " + ident.Quote(key))
		}
	}
	return nil
}

func (v value) object(dst *json.RawMessage) error {
	*dst = v.json
	return v.expect("an object")
}

func (v value) text(dst *string) error {
	if err := v.expect("a string"); err != nil {
		return err
	}
	*dst = string(jsonscan.Unquote(v.json))
	return nil
}

// word is text that must not be empty.
func (v value) word(dst *string) error {
	if string(v.json) == `""` && !v.lenient {
		return errors.New("is empty")
	}
	return v.text(dst)
}

func (v value) texts(dst *[]string) error {
	if err := v.expect("an array"); err != nil {
		return err
	}
	*dst = make([]string, 0, min(bytes.Count(v.json, []byte(`","`))+1, 100))
	for element := range jsonscan.Elements(v.json) {
		var s string
		if err := (value{json: element}).text(&s); err != nil {
			return fmt.Errorf("element %d: %w", len(*dst), err)
		}
		*dst = append(*dst, s)
	}
	return nil
}

func (v value) number(dst *json.Number) error {
	*dst = json.Number(v.json)
	return v.expect("a number")
}

func (v value) integer(dst *int64) (err error) {
	if err := v.expect("a number"); err != nil {
		return err
	}
	*dst, err = strconv.ParseInt(string(v.json), 10, 64)
	if err == nil {
		return nil
	}
	// JSON Schema counts 3.0 and 1e3 as integers, and data frames write them so.
	f, err := strconv.ParseFloat(string(v.json), 64)
	if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 {
		return fmt.Errorf("%s is not a 64-bit integer", ident.Quote(v.json))
	}
	*dst = int64(f)
	return nil
}

func (v value) time(dst *time.Time) (err error) {
	var s string
	err = v.text(&s)
	if err == nil {
		*dst, _, err = rfc3339.Parse(s)
	}
	return err
}

func (v value) runID(dst *tenant.RunID) (err error) {
	var s string
	err = v.text(&s)
	if err == nil {
		*dst, err = tenant.ParseRunID(s)
	}
	return err
}
