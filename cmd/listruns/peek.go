package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/peek"
	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
)

func peekCommand() *cobra.Command {
	var flags mappingFlags
	var addr string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "peek --db URL [--table NAME]",
		Short: "Serve the runs page over a table, with no code",
		Long: `Peek serves the runs page and the lists over the mapping that map would print.
It needs no index. It listens on loopback, and prints a link with a random token.

` + mappingHelp,
		Example: `  listruns peek --db sqlite:app.db --table jobs
  LISTRUNS_DB=postgres://ann:PASSWORD@db.example/app listruns peek --table jobs --addr :8080`,
		RunE: func(cmd *cobra.Command, _ []string) error { return servePeek(cmd, &flags, addr, timeout) },
	}
	cmd.Flags().StringVar(&addr, "addr", "127.0.0.1:0", "the loopback `address` to listen on; port 0 takes a free one")
	cmd.Flags().DurationVar(&timeout, "timeout", 20*time.Second, "how long a page may take")
	flags.declare(cmd)
	return cmd
}

func servePeek(cmd *cobra.Command, flags *mappingFlags, addr string, timeout time.Duration) error {
	if timeout <= 0 {
		return usagef("--timeout must be more than 0")
	}
	ctx := cmd.Context()
	listener, err := listenOnLoopback(addr)
	if err != nil {
		return err
	}
	defer listener.Close()
	db, tables, err := flags.connect(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	m, err := flags.open(ctx, db, tables)
	if err != nil {
		return err
	}
	config := peek.Config{
		Title: m.source.String(), Token: rand.Text(), Tenants: m.tenants(), OtherStatus: m.Table.OtherStatus,
		Logger:  slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelError})),
		Warn:    func(problem string) { warn(cmd, "warning: %s", terminal.Line(problem)) },
		Timeout: timeout, MissingIndex: m.orderIndex,
	}
	handler, err := peek.New(ctx, m.store, config)
	if err != nil {
		return err
	}
	flags.warnOfDoubts(cmd, m)
	if m.orderIndex != nil {
		warn(cmd, "Each page reads the whole table. If that is slow, add the index for the list's order:\n  %s;", strings.Join(m.orderIndex, ";\n  "))
	}
	if _, err := fmt.Fprintf(cmd.OutOrStdout(), "listening on http://%s\nopen http://%[1]s/?token=%s\n", listener.Addr(), config.Token); err != nil {
		return err
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// The requests under way have been cancelled, and need a moment to stop their queries.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if server.Shutdown(grace) != nil {
		return server.Close()
	}
	return nil
}

// listenOnLoopback takes no other address, since the page has every tenant's runs and no TLS.
func listenOnLoopback(addr string) (net.Listener, error) {
	if !strings.Contains(addr, ":") && strings.Trim(addr, "0123456789") == "" {
		addr = ":" + addr
	}
	host, port, err := net.SplitHostPort(addr)
	switch {
	case err != nil:
		return nil, usagef("--addr %q is not an address such as 127.0.0.1:8080", addr)
	case host == "" || host == "localhost":
		host = "127.0.0.1"
	case !net.ParseIP(host).IsLoopback():
		return nil, usagef("--addr %s is not on loopback. To look from another machine, forward the port, as with ssh -L", addr)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --addr", err)
	}
	return listener, nil
}
