// Chi shows the lists and the runs page inside an existing host: a chi router, the
// host's own authentication middleware, the tenant in the path, and Prometheus
// metrics.
//
//	curl -H 'X-Session: demo' http://127.0.0.1:8080/orgs/acme/runs
package main

import (
	"context"
	"log"
	"net/http"
	"slices"

	"github.com/go-chi/chi/v5"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

func main() {
	keys, err := cursor.ParseKeys(cursor.GenerateKey()) // a real host keeps its key
	if err != nil {
		log.Fatal(err)
	}
	router, err := newRouter(memory.New(), keys, sessions{"demo": {orgs: []tenant.ID{"acme"}}})
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", router))
}

func newRouter(store storage.Storage, keys *cursor.Keys, s sessions) (http.Handler, error) {
	registry := prometheus.NewRegistry()
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate, Observe: metrics(registry)})
	if err != nil {
		return nil, err
	}
	r := chi.NewRouter()
	r.Handle("/metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	r.Route("/orgs/{org}", func(r chi.Router) {
		r.Use(s.middleware)
		r.Handle("/runs", list)
		r.Handle("/browse", list.Browse())
		r.Handle("/summary", list.Summary())
		r.Handle("/page", ui.New(list, ui.Config{}))
	})
	return r, nil
}

// authenticate turns what the middleware found into a caller. The path only
// says which tenant is wanted; the user's membership is what grants it.
func authenticate(r *http.Request) (runlist.Caller, error) {
	u, ok := r.Context().Value(userKey{}).(user)
	if !ok {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}
	org := tenant.ID(chi.URLParam(r, "org"))
	if !slices.Contains(u.orgs, org) {
		return runlist.Caller{}, runlist.ErrForbidden
	}
	return runlist.Caller{Tenant: org, Scopes: []string{runlist.ScopeRead}}, nil
}

// metrics labels by operation and outcome, which have few values, and not by tenant.
func metrics(registry prometheus.Registerer) func(context.Context, runlist.Event) {
	factory := promauto.With(registry)
	seconds := factory.NewHistogramVec(prometheus.HistogramOpts{Name: "runlist_request_seconds", Help: "Time to answer."}, []string{"operation", "outcome"})
	rows := factory.NewCounter(prometheus.CounterOpts{Name: "runlist_rows_total", Help: "Runs listed."})
	return func(_ context.Context, ev runlist.Event) {
		seconds.WithLabelValues(ev.Operation, ev.Outcome).Observe(ev.Duration.Seconds())
		rows.Add(float64(ev.Rows))
	}
}
