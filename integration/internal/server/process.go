// Package server starts throwaway database servers on loopback, for tests and
// benchmarks. Under root, which most of them refuse, they run as nobody.
package server

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// ErrNotInstalled means that a server's program was not found.
var ErrNotInstalled = errors.New("not installed")

// Find returns the path of a program: in the directory that the environment
// variable env names, if it is set; else on PATH, or in the last directory that
// matches one of the patterns.
func Find(name, env string, patterns ...string) (string, error) {
	if dir := os.Getenv(env); dir != "" {
		return exec.LookPath(filepath.Join(dir, name))
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	for _, pattern := range patterns {
		if paths, _ := filepath.Glob(filepath.Join(pattern, name)); len(paths) > 0 {
			return slices.Max(paths), nil
		}
	}
	return "", fmt.Errorf("%s is %w; put it on PATH, or its directory in %s", name, ErrNotInstalled, env)
}

// TempDir returns a new directory that a server can write to.
func TempDir() (string, error) {
	dir, err := os.MkdirTemp("", "listruns-")
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	return dir, err
}

const nobody = 65534

// FreePort returns a port on 127.0.0.1 that was free a moment ago.
func FreePort() (int, error) {
	l, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}

func command(dir, program string, args []string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), program, args...)
	cmd.Dir, cmd.SysProcAttr = dir, attributes()
	return cmd
}

// Run runs a server's tool in dir, to its end.
func Run(dir, program string, args ...string) error {
	if out, err := command(dir, program, args).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// A Process is a running server.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start starts a server in dir, where its output goes to a log file, and waits
// until ready returns nil.
func Start(dir string, ready func() error, program string, args ...string) (*Process, error) {
	log, err := os.CreateTemp(dir, filepath.Base(program)+"-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &Process{command(dir, program, args), make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // the log says why
		close(p.exited)
	}()
	for timeout := time.After(2 * time.Minute); ; {
		if err = ready(); err == nil {
			return p, nil
		}
		select {
		case <-time.After(25 * time.Millisecond):
			continue
		case <-p.exited:
		case <-timeout:
			p.Stop(os.Kill)
		}
		out, _ := os.ReadFile(log.Name())
		return nil, fmt.Errorf("%s did not start: %w\n%s", program, err, out)
	}
}

// Stop sends the server a signal and waits for it to exit.
func (p *Process) Stop(signal os.Signal) {
	if p.cmd.Process.Signal(signal) != nil {
		_ = p.cmd.Process.Kill() // it has exited, or the system has no such signal
	}
	<-p.exited
}
