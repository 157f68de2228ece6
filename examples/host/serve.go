package main

import (
	"context"
	"flag"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/listruns/listruns/runlist/ui"
)

func serveCommand(fs *flag.FlagSet) action {
	addr := addrFlag(fs)
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		return serve(ctx, *addr, h.routes(ui.Config{}), func(string) {})
	})
}

// serve calls listening with the server's URL, then serves until ctx ends and
// the requests under way have been answered.
func serve(ctx context.Context, addr string, routes http.Handler, listening func(url string)) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --addr", err)
	}
	defer listener.Close()
	url := "http://" + listener.Addr().String()
	fmt.Println("listening on", url)
	listening(url)
	// The timeouts free what a client that stalls or vanishes would hold.
	server := &http.Server{
		Handler:     limitWrites(routes),
		ReadTimeout: 10 * time.Second,
		IdleTimeout: 2 * time.Minute,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer cancel()
	if server.Shutdown(drain) != nil {
		return server.Close() // only stalled clients are left
	}
	return nil
}

// limitWrites stands in for a server's WriteTimeout, which would also end a large answer
// that a client reads slowly but steadily. Such an answer moves this deadline on.
func limitWrites(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowWrite(w, time.Minute)
		next.ServeHTTP(w, r)
	})
}

func allowWrite(w http.ResponseWriter, d time.Duration) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(d)) // it fails only if the client has gone
}
