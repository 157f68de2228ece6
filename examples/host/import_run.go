package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// parseRun reads a run as export writes it, or as a script is likely to.
func parseRun(line []byte, run *storage.Run) error {
	err := run.UnmarshalJSON(line)
	if err != nil && json.Valid(line) {
		err = run.UnmarshalJSON(rewriteObject(line, tidyMember))
	}
	if err != nil {
		return explainNumber(line, err)
	}
	if run.Damaged {
		return errDamaged
	}
	status, err := filter.ParseStatus(statusSpelling.Replace(strings.ToLower(string(run.Status))))
	if err == nil { // or else the store's check quotes it as it was written
		run.Status = status
	}
	if !run.Status.Finished() {
		run.CompletedAt = time.Time{} // that of an earlier try would list it among the finished
	}
	return nil
}

var statusSpelling = strings.NewReplacer("_", "-", "canceled", "cancelled", "canceling", "cancelling")

// tidyMember leaves free-form members such as inputs alone, in which null is a value.
func tidyMember(name string, value []byte) []byte {
	switch name {
	case "labels":
		return rewriteObject(value, func(_ string, values []byte) []byte { return asList(values) })
	case "error", "owner", "subject", "actor", "agent", "runOrchestrator", "metrics":
		return rewriteObject(value, tidyMember)
	}
	return value
}

// asList returns a label's one text, number or boolean as a list of one text.
func asList(value []byte) []byte {
	switch value[0] {
	case '[', '{':
		return value
	case '"':
		return fmt.Appendf(nil, "[%s]", value)
	}
	return fmt.Appendf(nil, `["%s"]`, value)
}

// rewriteObject drops the members of a JSON object that are null, and passes each other through
// change. Unlike a map it keeps a repeated name, for the run's own reader to refuse. Any other
// JSON comes back as it is.
func rewriteObject(object []byte, change func(name string, value []byte) []byte) []byte {
	d := json.NewDecoder(bytes.NewReader(object))
	if start, _ := d.Token(); start != json.Delim('{') {
		return object
	}
	var members [][]byte
	for d.More() {
		key, _ := d.Token()
		name, isName := key.(string)
		var value json.RawMessage
		if !isName || d.Decode(&value) != nil {
			return object
		}
		if string(value) != "null" {
			quoted, _ := json.Marshal(name) // a string always can be
			members = append(members, fmt.Appendf(nil, "%s:%s", quoted, change(name, value)))
		}
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(",")))
}

var notANumber = regexp.MustCompile(`^(?i:nan|inf(inity)?)\b`)

// explainNumber names the word, if a line is no JSON because of one that Python writes for a float.
func explainNumber(line []byte, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(line, new(json.RawMessage)))
	if !ok || syntax.Offset < 1 {
		return err
	}
	word := notANumber.Find(line[syntax.Offset-1:])
	if word == nil {
		return err
	}
	return fmt.Errorf("not JSON: %s at byte %d is not a number in JSON; write null or a string in its place", word, syntax.Offset)
}
