package runfile

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

func sample() *storage.Run {
	created := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	return &storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: "0123456789abcdef"}, WorkflowID: "export", WorkflowName: "=Выгрузка",
		Status: filter.Failed, Owner: storage.Owner{Subject: storage.LegacySubject()},
		CreatedAt: created, StartedAt: created.Add(time.Second), CompletedAt: created.Add(2500 * time.Millisecond),
		Tags: []string{"夜间"}, Labels: filter.Labels{"queue": {"bulk"}, "branch": {"main"}},
		Error: &storage.RunError{Code: "timeout", Message: "no \"answer\",\nat all"},
	}
}

func TestCSV(t *testing.T) {
	var file bytes.Buffer
	w := NewCSV(&file)
	require.NoError(t, w.Write(sample()))
	require.NoError(t, w.Flush())
	rows, err := csv.NewReader(&file).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, [][]string{
		{"runId", "workflowId", "workflowName", "status", "createdAt", "startedAt", "completedAt", "durationSeconds",
			"subject", "parentRunId", "labels", "errorCode", "errorMessage", "errorHeadline", "storedId"},
		{"acme/0123456789abcdef", "export", "'=Выгрузка", "failed", "2026-03-01T12:00:00Z", "2026-03-01T12:00:01Z",
			"2026-03-01T12:00:02.5Z", "1.500", "legacy", "", "branch:main, queue:bulk, tag:夜间", "timeout", "no \"answer\",\nat all",
			`no "answer",`, "0123456789abcdef"},
	}, rows)
}

func TestCSVShowsOnlyTheTimesThatARunHas(t *testing.T) {
	again, withdrawn := sample(), sample()
	again.Status = filter.Running
	withdrawn.Status, withdrawn.StartedAt = filter.Cancelled, time.Time{}
	var file bytes.Buffer
	w := NewCSV(&file)
	require.NoError(t, w.Write(again))
	require.NoError(t, w.Write(withdrawn))
	require.NoError(t, w.Flush())
	rows, err := csv.NewReader(&file).ReadAll()
	require.NoError(t, err)
	assert.Equal(t, []string{"startedAt", "completedAt", "durationSeconds"}, rows[0][5:8])
	assert.Equal(t, []string{"2026-03-01T12:00:01Z", "", ""}, rows[1][5:8])
	assert.Equal(t, []string{"", "2026-03-01T12:00:02.5Z", ""}, rows[2][5:8])
}

func TestJSONLinesReadBack(t *testing.T) {
	var file bytes.Buffer
	w := NewJSONLines(&file)
	require.NoError(t, w.Write(sample()))
	require.NoError(t, w.Flush())
	require.Equal(t, 1, strings.Count(file.String(), "\n"))
	var run storage.Run
	require.NoError(t, run.UnmarshalJSON(file.Bytes()))
	assert.Equal(t, sample().Error, run.Error)
	assert.Equal(t, sample().Labels, run.Labels)
}

func TestNoCellIsAFormula(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1":             "'=1+1",
		"+1":               "'+1",
		"-1":               "'-1",
		"@SUM(A1)":         "'@SUM(A1)",
		"＝1":               "'＝1",
		" \u200b=1":        " \u200b'=1",
		"\t=1":             "\t'=1",
		"a;=1":             "a;'=1",
		"a;\"=1":           "a;\"'=1",
		"a\r\n=1":          "a\r\n'=1",
		"a=1, b-2; c":      "a=1, b-2; c",
		" -1 given":        " '-1 given",
		"a; =1":            "a; '=1",
		"a;-1 given":       "a;'-1 given",
		"a\n- b":           "a\n'- b",
		"a; @SUM(A1)":      "a; '@SUM(A1)",
		"a; -2+3+cmd|x!A0": "a; '-2+3+cmd|x!A0",
		"a; -1-":           "a; '-1-",
		"a; -1 given;=1":   "a; -1 given;'=1",
	} {
		assert.Equal(t, want, inert(text))
	}
	for _, unit := range []string{"a", "😀", ";="} {
		assert.Less(t, len(utf16.Encode([]rune(inert(strings.Repeat(unit, 40000))))), 32767, unit)
	}
}

func TestProseAfterASemicolonIsUnchanged(t *testing.T) {
	for _, text := range []string{
		"expected equal; -1 given", "too low; -0.5 is under min(0)", "got 3; +2", "refused; --force is needed; ask",
		"denied; @ann owns it", "invalid:\n  - name is missing\n  - age is missing",
	} {
		assert.Equal(t, text, inert(text))
	}
}

func TestACellWithAnySeparatorIsQuoted(t *testing.T) {
	for text, want := range map[string]string{
		"a b": `a b`, "a; b": `"a; b"`, "a\tb": "\"a\tb\"", "a,b": `"a,b"`, `a"b`: `"a""b"`, " a": `" a"`, "a\rb": "\"a\rb\"",
	} {
		assert.Equal(t, want, string(appendCell(nil, text)))
	}
}

func TestALongCellKeepsItsStartAndEnd(t *testing.T) {
	for _, frame := range []string{"  File \"a.py\", line 1\n", "кадр\n", "😀", "=", "\n="} {
		cell := inert("Traceback\n" + strings.Repeat(frame, 40000) + "\nKeyError: 'id'")
		assert.True(t, strings.HasPrefix(cell, "Traceback\n") && strings.HasSuffix(cell, "\nKeyError: 'id'"), frame)
		assert.InDelta(t, maxCell-1000, len(utf16.Encode([]rune(cell))), 1000, frame)
		assert.NotContains(t, cell, "\n=")
	}
	fits := strings.Repeat("я", maxCell)
	assert.True(t, inert(fits) == fits)
}
