package main

import (
	"context"
	"net/http"

	"github.com/listruns/listruns/tenant"
)

// sessions stands for the authentication that the host already has.
type sessions map[string]user

type user struct{ orgs []tenant.ID }

type userKey struct{}

func (s sessions) middleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if u, ok := s[r.Header.Get("X-Session")]; ok {
			r = r.WithContext(context.WithValue(r.Context(), userKey{}, u))
		}
		next.ServeHTTP(w, r)
	})
}
