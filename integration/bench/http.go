package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
)

// overHTTP loads the reference host, which authenticates each request against
// its database. The client, the host and the database share the machine.
func overHTTP(ctx context.Context, b *bench) error {
	heading("End to end over loopback HTTP, deep pages of 100 runs of 600 B:", "Store", "Connections", "Writer", "Pages/s", "p99, ms", "Writes/s")
	l := newLists(b.scaled(usualRuns), plainList)[0]
	targets, err := contender{cursor: cursorOf("list")}.targets(&l, 100)
	if err != nil {
		return err
	}
	return b.eachArena(ctx, setup{set: l.set, stores: bundledSQL}, func(ctx context.Context, a *arena) error {
		// The writer's runs would spoil the set for the other sections.
		defer a.db.exec(context.WithoutCancel(ctx), "DROP TABLE loaded") //nolint:errcheck // the host has failed too, then
		p, err := b.startHost(ctx, a.db)
		if err != nil {
			return err
		}
		defer p.stop()
		for _, connections := range []int{1, 64} {
			for _, writer := range []string{"no", "yes"} {
				var writes []time.Duration
				var writeErr error
				var wg sync.WaitGroup
				if writer == "yes" {
					wg.Go(func() { writes, writeErr = p.load(ctx, 1, http.MethodPost, []string{"/runs"}) })
				}
				reads, err := p.load(ctx, connections, http.MethodGet, targets)
				if wg.Wait(); err != nil || writeErr != nil {
					return cmp.Or(err, writeErr)
				}
				row(a.title, connections, writer, number(len(reads)/loadSeconds), fmt.Sprintf("%.1f", reads[len(reads)*99/100].Seconds()*1e3), number(len(writes)/loadSeconds))
			}
		}
		return nil
	})
}

// A process is a server that this program has started.
type process struct {
	cmd        *exec.Cmd
	url, token string
}

func (b *bench) startHost(ctx context.Context, d *database) (*process, error) {
	host, err := b.build(ctx, "examples/host")
	if err != nil {
		return nil, err
	}
	if _, err := command(ctx, host, "migrate", "--store", d.url); err != nil {
		return nil, err
	}
	token, err := command(ctx, host, "key", "--store", d.url, "--tenant", string(dataset.Big))
	if err != nil {
		return nil, err
	}
	return startProcess(ctx, token, host, "serve", "--store", d.url, "--addr", "127.0.0.1:0")
}

func startProcess(ctx context.Context, token, program string, args ...string) (*process, error) {
	p := &process{cmd: exec.CommandContext(ctx, program, args...), token: token}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), "RUNLIST_CURSOR_KEYS="+cursorKey), os.Stderr
	stdout, err := p.cmd.StdoutPipe()
	if err := cmp.Or(err, p.cmd.Start()); err != nil {
		return nil, err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		p.stop()
		return nil, fmt.Errorf("%s did not start: %w", program, err)
	}
	p.url = strings.TrimPrefix(strings.TrimSpace(line), "listening on ")
	return p, nil
}

func (p *process) stop() {
	_ = p.cmd.Process.Kill() // it may have exited
	_ = p.cmd.Wait()
}

const loadSeconds = 5

// load keeps some connections busy and returns the sorted latencies.
func (p *process) load(ctx context.Context, connections int, method string, targets []string) ([]time.Duration, error) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections, ReadBufferSize: 64 << 10}}
	defer client.CloseIdleConnections()
	latencies, errs := make([][]time.Duration, connections), make([]error, connections)
	end := time.Now().Add(loadSeconds * time.Second)
	var wg sync.WaitGroup
	for c := range connections {
		wg.Go(func() {
			for i := c * 7; errs[c] == nil && time.Now().Before(end); i++ {
				start := time.Now()
				errs[c] = p.send(ctx, client, method, targets[i%len(targets)])
				latencies[c] = append(latencies[c], time.Since(start))
			}
		})
	}
	wg.Wait()
	return slices.Sorted(slices.Values(slices.Concat(latencies...))), cmp.Or(errs...)
}

func (p *process) send(ctx context.Context, client *http.Client, method, target string) error {
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader(`{"workflowId":"build"}`)
	}
	req, err := http.NewRequestWithContext(ctx, method, p.url+target, body)
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+p.token)
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return errors.New(resp.Status)
	}
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}
