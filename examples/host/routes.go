package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/runlist/ui"
)

const protocolVersion = "2.0"

func (h *host) routes(page ui.Config) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/runs", h.list)
	mux.Handle("/host/example/runs", h.list.Browse())
	mux.Handle("/host/example/runs/summary", h.list.Summary())
	mux.Handle(history.Pattern, h.history)
	mux.HandleFunc("POST /runs", h.createRun)
	mux.HandleFunc("GET /runs/{runId}", h.getRun)
	mux.HandleFunc("GET /.well-known/openwop", h.discovery)
	mux.HandleFunc("GET /livez", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, object{"status": "live"})
	})
	mux.HandleFunc("GET /readyz", h.readyz)
	h.mountPage(mux, page)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "not_found", "no such operation")
	})
	return mux
}

func (h *host) discovery(w http.ResponseWriter, r *http.Request) {
	body, err := json.Marshal(object{
		"protocolVersions": []string{protocolVersion},
		"preferredVersion": protocolVersion,
		"runList":          h.list.Capability(),
	})
	if err != nil {
		unavailable(w, r, err)
		return
	}
	setHeaders(w)
	w.Header().Set("ETag", fmt.Sprintf(`"%x"`, sha256.Sum256(body)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}

func (h *host) readyz(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), queryTimeout)
	defer cancel()
	if err := h.ready(ctx); err != nil {
		unavailable(w, r, err)
		return
	}
	writeJSON(w, http.StatusOK, object{"status": "ready"})
}

type object = map[string]any

func setHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("OpenWOP-Version", protocolVersion)
}

func writeJSON(w http.ResponseWriter, status int, v object) {
	body, _ := json.Marshal(v) // objects of strings always marshal
	writeBody(w, status, body)
}

func writeBody(w http.ResponseWriter, status int, body []byte) {
	setHeaders(w)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	for part := range slices.Chunk(body, 1<<20) {
		allowWrite(w, 2*time.Minute)
		if _, err := w.Write(part); err != nil {
			return // a client that has gone cannot be told
		}
	}
}

func writeError(w http.ResponseWriter, status int, code, message string) {
	writeJSON(w, status, object{"error": code, "message": message})
}

// unavailable logs the cause and keeps it from the caller.
func unavailable(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil { // otherwise the cause is that the client has left
		slog.ErrorContext(r.Context(), "request failed", "route", r.Pattern, "error", err)
	}
	w.Header().Set("Retry-After", "1")
	writeError(w, http.StatusServiceUnavailable, "service_unavailable", "the service is unavailable; try again later")
}
