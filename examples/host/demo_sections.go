package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

func (h *host) demoSections() []ui.Section {
	return []ui.Section{{Title: "Retries", Load: h.retries}, {Title: "Log", Load: sampleLog}}
}

// retries lists the runs that the action Retry has made of a run.
func (h *host) retries(ctx context.Context, viewer runlist.Caller, run *storage.Run) (ui.Content, error) {
	terms := filter.Terms{filter.Label{Name: labelRetryOf, Values: []string{run.ID.Opaque}}}
	page, err := h.list.List(ctx, runlist.Request{Tenant: viewer.Tenant, Terms: terms})
	table := ui.Table{Columns: []string{"Status", "Run", "Created", "By"}}
	for _, retry := range page.Runs {
		link := ui.Link{Text: retry.ID.Opaque, URL: "?run=" + url.QueryEscape(retry.ID.Opaque)}
		table.Rows = append(table.Rows, []any{retry.Status, link, retry.CreatedAt, retry.Owner.Subject.ID})
	}
	return table, err
}

// sampleLog makes up what a real host would fetch from wherever it keeps its logs.
func sampleLog(_ context.Context, _ runlist.Caller, run *storage.Run) (ui.Content, error) {
	var log strings.Builder
	line := func(at time.Time, level, text string) {
		if !at.IsZero() {
			fmt.Fprintf(&log, "%s %-5s %s\n", at.UTC().Format("2006-01-02T15:04:05.000Z"), level, text)
		}
	}
	line(run.CreatedAt, "INFO", "queued "+run.WorkflowID+" for "+run.Owner.Subject.ID)
	line(run.StartedAt, "INFO", fmt.Sprintf("attempt %d started", attemptOf(run)))
	if run.Status == filter.Failed && run.Error != nil {
		line(run.CompletedAt, "ERROR", run.Error.Code)
	}
	line(run.CompletedAt, "INFO", "finished as "+string(run.Status))
	return ui.Log(log.String()), nil
}
