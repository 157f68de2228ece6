package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"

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
	workflowID, err := readWorkflowID(http.MaxBytesReader(w, r.Body, 1<<20))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		writeError(w, http.StatusRequestEntityTooLarge, "payload_too_large", "the body is over 1 MiB")
		return
	} else if err != nil {
		writeJSON(w, http.StatusBadRequest, object{
			"error": "validation_error", "message": err.Error(), "details": object{"field": "workflowId"},
		})
		return
	}
	run := storage.Run{WorkflowID: workflowID, Status: filter.Pending}
	run.ID, run.CreatedAt = caller.Tenant.NewRun()
	run.Owner.Subject, _ = caller.Context.Value(subjectKey{}).(storage.Subject)
	ctx, cancel := context.WithTimeout(caller.Context, queryTimeout)
	defer cancel()
	if err := h.runs.Put(ctx, run); err != nil {
		unavailable(w, r, err)
		return
	}
	url := "/runs/" + run.ID.Path()
	w.Header().Set("Location", url)
	// The official SDKs require eventsUrl, though this host has no event stream.
	writeJSON(w, http.StatusCreated, object{"runId": run.ID, "status": run.Status, "statusUrl": url, "eventsUrl": url + "/events"})
}

func readWorkflowID(body io.Reader) (id string, err error) {
	data, err := io.ReadAll(body)
	if err != nil {
		return "", err
	}
	var members map[string]json.RawMessage // a struct would match keys in any case
	if json.Unmarshal(data, &members) != nil || json.Unmarshal(members["workflowId"], &id) != nil {
		return "", errors.New(`the body must be a JSON object like {"workflowId":"build"}`)
	}
	return id, filter.ValidateWorkflowID(id)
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
	ctx, cancel := context.WithTimeout(caller.Context, queryTimeout)
	defer cancel()
	run, err := h.runs.Get(ctx, id)
	var snapshot []byte
	if err == nil {
		snapshot, err = run.MarshalJSON()
	}
	switch {
	case errors.Is(err, storage.ErrNotFound):
		writeError(w, http.StatusNotFound, "not_found", "no such run")
	case err != nil:
		unavailable(w, r, err)
	default:
		writeBody(w, http.StatusOK, snapshot)
	}
}
