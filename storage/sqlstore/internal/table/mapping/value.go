package mapping

import (
	"errors"
	"fmt"
	"strconv"
	"time"
)

// A Value is one column of the row being read. Its methods are explained at sqlstore.Value.
type Value struct {
	Src    any     // as the driver gave it; nil for NULL
	Err    error   // why it is unusable
	Member *Member // that it is read for, if any
}

// Scan implements [database/sql.Scanner]. It copies nothing, so the value lasts only as long as its row.
func (v *Value) Scan(src any) error {
	v.Src = src
	return nil
}

// Bytes returns the value, without copying it if the driver gave bytes.
func (v *Value) Bytes() []byte {
	if b, ok := v.Src.([]byte); ok {
		return b
	}
	return []byte(v.Text())
}

// Text returns the value as text.
func (v *Value) Text() string {
	switch src := v.Src.(type) {
	case string:
		return src
	case []byte:
		return string(src)
	case int64:
		return strconv.FormatInt(src, 10)
	case time.Time:
		return src.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(v.Src)
}

// Is reports whether the value is not NULL, and Text would return s.
func (v *Value) Is(s string) bool {
	if b, ok := v.Src.([]byte); ok {
		return string(b) == s
	}
	return v.Src != nil && v.Text() == s
}

// Int returns the value as an integer, or fails.
func (v *Value) Int() int64 {
	if n, ok := v.Src.(int64); ok {
		return n
	}
	n, err := strconv.ParseInt(v.Text(), 10, 64)
	if err != nil {
		v.Fail(errors.New("it is not a 64-bit integer"))
		return 0
	}
	return n
}

// Time returns the value as a time, or fails.
func (v *Value) Time() time.Time {
	t, ok := v.Member.times.Parse(v.Src, v.Member.absolute)
	if !ok {
		v.Fail(errors.New("it is not a time"))
		return time.Unix(0, 0).UTC()
	}
	return t
}

// Fail notes the first reason why the value is unusable.
func (v *Value) Fail(err error) {
	if v.Err == nil {
		v.Err = err
	}
}
