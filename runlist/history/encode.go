package history

import (
	"strconv"

	"github.com/listruns/listruns/storage"
)

// appendBody appends the handler's answer. Every string has passed a grammar
// that needs no escapes. Package json takes nearly four times as long, which would
// add over 5% to a page from SQLite.
func (p *Page) appendBody(b []byte) []byte {
	b = appendText(b, `{"schema":"qinglong/plugin-package-workflow-run-list@v1","projectId":`, p.ProjectID)
	b = appendText(b, `,"packageName":`, p.PackageName)
	b = appendText(b, `,"workflowId":`, p.WorkflowID)
	b = appendPosition(b, `,"after":`, p.After)
	b = append(b, `,"runs":[`...)
	for i := range p.Runs {
		if i > 0 {
			b = append(b, ',')
		}
		b = appendEntry(b, &p.Runs[i])
	}
	b = strconv.AppendBool(append(b, `],"truncated":`...), p.Truncated)
	return append(appendPosition(b, `,"next":`, p.Next), '}')
}

func appendEntry(b []byte, e *storage.Entry) []byte {
	b = appendText(b, `{"runId":`, e.RunID)
	b = appendText(b, `,"status":`, string(e.Status))
	b = appendNumber(b, `,"version":`, &e.Version)
	b = appendNumber(b, `,"eventSequence":`, &e.EventSequence)
	b = appendNumber(b, `,"stepCount":`, &e.StepCount)
	b = appendNumber(b, `,"admittedAtMs":`, &e.AdmittedAtMs)
	b = appendNumber(b, `,"queuedAtMs":`, e.QueuedAtMs)
	b = appendNumber(b, `,"startedAtMs":`, e.StartedAtMs)
	b = appendNumber(b, `,"finishedAtMs":`, e.FinishedAtMs)
	b = appendNumber(b, `,"cancelRequestedAtMs":`, e.CancelRequestedAtMs)
	return append(appendText(b, `,"cancelReason":`, string(e.CancelReason)), '}')
}

func appendPosition(b []byte, prefix string, p *storage.EntryPosition) []byte {
	b = append(b, prefix...)
	if p == nil {
		return append(b, "null"...)
	}
	b = appendNumber(b, `{"admittedAtMs":`, &p.AdmittedAtMs)
	return append(appendText(b, `,"runId":`, p.RunID), '}')
}

// appendText writes the empty string as null.
func appendText(b []byte, prefix, s string) []byte {
	b = append(b, prefix...)
	if s == "" {
		return append(b, "null"...)
	}
	return append(append(append(b, '"'), s...), '"')
}

func appendNumber(b []byte, prefix string, n *int64) []byte {
	b = append(b, prefix...)
	if n == nil {
		return append(b, "null"...)
	}
	return strconv.AppendInt(b, *n, 10)
}
