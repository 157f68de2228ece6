package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// createRun records a pending run. Nothing executes it.
func (h *host) createRun(w http.ResponseWriter, r *http.Request) {
	caller, ok := h.list.Admit(w, r, scopeCreate)
	if !ok {
		return
	}
	run := storage.Run{Status: filter.Pending}
	run.ID, run.CreatedAt = caller.Tenant.NewRun()
	run.Owner.Subject, _ = caller.Context.Value(subjectKey{}).(storage.Subject)
	field, err := readRun(http.MaxBytesReader(w, r.Body, 1<<20), &run)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		writeError(w, http.StatusRequestEntityTooLarge, "payload_too_large", "the body is over 1 MiB")
		return
	} else if err != nil {
		writeJSON(w, http.StatusBadRequest, object{
			"error": "validation_error", "message": err.Error(), "details": object{"field": field},
		})
		return
	}
	ctx, cancel := context.WithTimeout(caller.Context, queryTimeout)
	defer cancel()
	if err := h.writer.Put(ctx, run); err != nil {
		unavailable(w, r, err)
		return
	}
	url := "/runs/" + run.ID.Path()
	w.Header().Set("Location", url)
	// The official SDKs require eventsUrl, though this host has no event stream.
	writeJSON(w, http.StatusCreated, object{"runId": run.ID, "status": run.Status, "statusUrl": url, "eventsUrl": url + "/events"})
}

// readRun sets run's workflow and tags, or names the field at fault.
func readRun(body io.Reader, run *storage.Run) (field string, err error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return "workflowId", err
	}
	var members map[string]json.RawMessage // a struct would match keys in any case
	if json.Unmarshal(data, &members) != nil || json.Unmarshal(members["workflowId"], &run.WorkflowID) != nil {
		return "workflowId", errors.New(`the body must be a JSON object like {"workflowId":"build"}`)
	}
	if err := filter.ValidateWorkflowID(run.WorkflowID); err != nil {
		return "workflowId", err
	}
	var tags []*string // a string would read null as ""
	if text, ok := members["tags"]; ok && (json.Unmarshal(text, &tags) != nil || slices.Contains(tags, nil)) {
		return "tags", errors.New("tags must be an array of strings")
	}
	for _, tag := range tags {
		run.Tags = append(run.Tags, *tag)
	}
	_, err = storage.Encode(run)
	if invalid, ok := errors.AsType[*storage.InvalidMemberError](err); ok && invalid.Member == "tags" {
		return "tags", fmt.Errorf("tags: %w", invalid.Err)
	}
	return "", nil // any other fault is the host's, and Put will report it
}

func (h *host) getRun(w http.ResponseWriter, r *http.Request) {
	caller, ok := h.list.Admit(w, r, runlist.ScopeRead)
	if !ok {
		return
	}
	// A foreign id is refused before any look-up, so the answer cannot tell
	// whether that run exists.
	id, err := caller.Tenant.ParsePath(r.PathValue("runId"))
	if errors.Is(err, tenant.ErrMismatch) {
		writeError(w, http.StatusForbidden, "id_tenant_mismatch", tenant.ErrMismatch.Error())
		return
	} else if err != nil {
		writeError(w, http.StatusBadRequest, "validation_error", err.Error())
		return
	}
	snapshot, release, err := h.snapshot(caller.Context, id)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		writeError(w, http.StatusNotFound, "not_found", "no such run")
	case err != nil:
		unavailable(w, r, err)
	default:
		defer release()
		writeBody(w, http.StatusOK, snapshot)
	}
}

// snapshot returns a run's JSON, and a function to call when that has been sent.
// A client that does not read keeps it in memory, so large ones take turns, and
// wait for their turn empty-handed.
func (h *host) snapshot(ctx context.Context, id tenant.RunID) (snapshot []byte, release func(), err error) {
	load := func() ([]byte, error) {
		run, err := h.list.Get(ctx, id)
		if err != nil {
			return nil, err
		}
		return run.MarshalJSON()
	}
	if snapshot, err = load(); err != nil || len(snapshot) < 256<<10 {
		return snapshot, func() {}, err
	}
	release = func() { <-h.largeRuns }
	select {
	case h.largeRuns <- struct{}{}:
		return snapshot, release, nil
	default:
	}
	select {
	case h.largeRuns <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	if snapshot, err = load(); err != nil {
		release()
	}
	return snapshot, release, err
}
