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
		"=1+1":        "'=1+1",
		"+1":          "'+1",
		"-1":          "'-1",
		"@SUM(A1)":    "'@SUM(A1)",
		"＝1":          "'＝1",
		" \u200b=1":   " \u200b'=1",
		"\t=1":        "\t'=1",
		"a;=1":        "a;'=1",
		"a;\"=1":      "a;\"'=1",
		"a\r\n=1":     "a\r\n'=1",
		"a=1, b-2; c": "a=1, b-2; c",
	} {
		assert.Equal(t, want, inert(text))
	}
	for _, unit := range []string{"a", "😀", ";="} {
		assert.Less(t, len(utf16.Encode([]rune(inert(strings.Repeat(unit, 40000))))), 32767, unit)
	}
}
